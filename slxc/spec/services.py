"""[services]: what runs in a cluster besides Slurm, if it is asked for."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, field_validator

from slxc.spec.accounting import Accounting
from slxc.spec.settings import CondorConf
from slxc.spec.short_forms import short_form
from slxc.spec.tables import Table
from slxc.spec.values import BuiltinOrPath


class Wrapper(Table):
    source: BuiltinOrPath = Field(
        default="builtin",
        description="The path of the site's own wrapper, or `\"builtin\"` for slxc's",
    )

    @field_validator("source")
    @classmethod
    def _is_program(cls, source: str | Path) -> str | Path:
        if isinstance(source, Path):
            start = b""
            if source.is_file():
                with source.open("rb") as file:
                    start = file.readline(256)
            if not start.startswith((b"#!", b"\x7fELF")):
                raise ValueError(f"{source} is not a program. Its very first bytes must be #!")
            if start.startswith(b"#!") and b"\r" in start:
                raise ValueError(f"{source} has Windows line ends. Save it with Unix ones")
        return source


class HTCondor(Table):
    wrapper: Wrapper = Field(
        default_factory=Wrapper, description="The program that HTCondor runs in place of `docker`"
    )
    conf: CondorConf = Field(
        default_factory=lambda: MappingProxyType({}),
        description="HTCondor settings to add on every node of the pool",
    )


def _password(text: str) -> str:
    if not (0 < len(text.encode(errors="replace")) <= 256 and text.isprintable()):
        raise ValueError("must be a password of 1 to 256 bytes, on one line")
    return text


class Ssh(Table):
    compute_nodes: StrictBool = Field(
        default=False,
        description="Runs an SSH server on every node, and lets users go from any node to any "
        "other without a password",
    )
    adopt: StrictBool = Field(
        default=False,
        description="Compute nodes let in only users who have a job there, and put the login in "
        "that job, by pam_slurm_adopt. This implies `compute_nodes`",
    )
    password: Annotated[str, AfterValidator(_password)] | None = Field(
        default=None, description="A password with which every user but root can log in"
    )

    @property
    def is_everywhere(self) -> bool:
        return self.compute_nodes or self.adopt


def _switch_or_ssh(value: object) -> object:
    """A table that sets nothing is `true`, so that both give the same record."""
    if isinstance(value, bool):
        return value
    table = Ssh.model_validate(switch_or_table(value))
    return table == Ssh() or table


def switch_or_table(value: object) -> object:
    if isinstance(value, bool):
        return {} if value else None
    if not isinstance(value, Mapping | Table | None):
        raise ValueError("must be true or false without quotes, or a table")
    return value


_Table = TypeVar("_Table", bound=Table)
SwitchOrTable = Annotated[
    _Table | None, BeforeValidator(switch_or_table), short_form({"type": "boolean"}, default=False)
]
"""`true` is the table with its defaults, and `false` is None."""


class Services(Table):
    htcondor: SwitchOrTable[HTCondor] = Field(
        default=None, description="Runs an HTCondor pool on the nodes that have `docker = true`"
    )
    accounting: SwitchOrTable[Accounting] = Field(
        default=None, description="Runs slurmdbd on MariaDB. Every user is in the account `users`"
    )
    slurmrestd: StrictBool = Field(
        default=False, description="Runs Slurm's REST API, which takes JSON Web Tokens"
    )
    login: StrictBool = Field(
        default=False,
        description="Adds a node `login`, on which users work in place of `ctl`. It also takes "
        "over the registry, SSH and slurmrestd",
    )
    ssh: Annotated[Ssh | bool, BeforeValidator(_switch_or_ssh)] = Field(
        default=False, description="Runs an SSH server on the login node"
    )
    ldap: StrictBool = Field(
        default=False, description="Nodes get their users from slapd on the login node, by sssd"
    )
    mail: StrictBool = Field(
        default=False,
        description="Runs a mail server, so that the mail of `--mail-type` reaches users' "
        "mailboxes",
    )
    mpi: StrictBool = Field(
        default=False, description="Installs Open MPI with PMIx, on nodes and in a sample image"
    )
    lmod: StrictBool = Field(
        default=False,
        description="Installs Lmod, whose `module` finds the modulefiles in `/shared/modulefiles`",
    )
    apptainer: StrictBool = Field(
        default=False,
        description="Installs Apptainer on every node. It needs Slurm 24.05 or later",
    )
    nvml: StrictBool = Field(
        default=False,
        description="Installs Slurm's NVML plugin, and has `AutoDetect=nvml` find the GPUs",
    )

    @property
    def ssh_options(self) -> Ssh:
        return self.ssh if isinstance(self.ssh, Ssh) else Ssh()
