"""The tables that make a cluster the user's own: partitions, mounts, set-up and the host."""

import re
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    GetJsonSchemaHandler,
    GetPydanticSchema,
    StrictBool,
    field_validator,
    model_validator,
)
from pydantic_core import CoreSchema

from slxc.paths import real_home
from slxc.spec import hostlist
from slxc.spec.settings import Options, without_keys
from slxc.spec.slurm import OwnSlurm
from slxc.spec.tables import Table
from slxc.spec.users import UserName, not_the_systems
from slxc.spec.values import Hostlist, LocalPath, NodePath, PartitionName, check_node_path

# A mount at or above one of these would hide what the node needs.
_NEEDED = (
    *("/bin", "/etc/slurm", "/etc/slxc", "/home/user1/.", "/lib", "/local/enroot", "/opt/slxc"),
    *("/sbin", "/shared/.", "/tmp/.", "/usr/bin", "/usr/lib", "/usr/libexec", "/usr/local/lib"),
    *("/usr/sbin", "/var/lib", "/var/log", "/var/spool"),
)
_NODES_OWN = ("/etc/enroot", "/etc/slxc", "/local/enroot", "/opt/slxc", "/var/spool")
_CAPABILITIES = """AUDIT_CONTROL AUDIT_READ AUDIT_WRITE BLOCK_SUSPEND BPF CHECKPOINT_RESTORE CHOWN
    DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID IPC_LOCK IPC_OWNER KILL LEASE LINUX_IMMUTABLE
    MAC_ADMIN MAC_OVERRIDE MKNOD NET_ADMIN NET_BIND_SERVICE NET_BROADCAST NET_RAW PERFMON SETFCAP
    SETGID SETPCAP SETUID SYSLOG SYS_ADMIN SYS_BOOT SYS_CHROOT SYS_MODULE SYS_NICE SYS_PACCT
    SYS_PTRACE SYS_RAWIO SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG WAKE_ALARM""".split()  # noqa: SIM905


def _capability(text: str) -> str:
    if (name := text.upper().removeprefix("CAP_")) not in _CAPABILITIES:
        raise ValueError(f'{text!r} is not a capability of Linux. Write one such as "IPC_LOCK"')
    return name


Capabilities = tuple[Annotated[str, AfterValidator(_capability)], ...]


def check_mount_point(path: str) -> None:
    place = check_node_path(path).rstrip("/")
    if own := [each for each in _NODES_OWN if f"{place}/".startswith(f"{each}/")]:
        raise ValueError(f"{path} is in {own[0]}, which each node must have for itself")
    if hidden := [each for each in _NEEDED if f"{each}/".startswith(f"{place}/")]:
        raise ValueError(f"{path} would hide the node's {hidden[0].removesuffix('/.')}")


class Controller(Table):
    backup: StrictBool = Field(
        default=False,
        description="Adds a backup controller, `ctl2`, which shares the state folder of `ctl`",
    )
    capabilities: Capabilities = Field(
        default=(),
        description="Linux capabilities to add to those that every node has. `ctl2`, `db` and "
        "`login` get them too",
    )
    slurm: OwnSlurm | None = Field(
        default=None,
        description="The Slurm of `ctl`, `ctl2` and `db`, if it is not that of `[slurm]`",
    )


class Partition(Table):
    name: PartitionName = Field(description="The name that `--partition` takes")
    nodes: Hostlist | None = Field(
        default=None,
        description="The partition's nodes, as a hostlist. By default it has all compute nodes",
    )
    default: StrictBool = Field(
        default=False,
        description="Makes this the default partition. If no partition says so, the first is the "
        "default",
    )
    conf: Annotated[
        Options, without_keys({"partitionname": "name", "nodes": "nodes", "default": "default"})
    ] = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Further settings for the partition's line in slurm.conf, such as `MaxTime`",
    )

    @field_validator("nodes", mode="before")
    @classmethod
    def _all_is_the_default(cls, nodes: object) -> object:
        return None if str(nodes).upper() == "ALL" else nodes


class ForNodes(Table):
    nodes: Hostlist | None = Field(
        default=None,
        description="The nodes that this applies to, as a hostlist that may include `ctl`. By "
        "default it applies to all",
    )

    def goes_to(self, node: str) -> bool:
        return self.nodes is None or node in hostlist.expand(self.nodes)


class File(ForNodes):
    source: LocalPath = Field(description="The file or folder to copy")
    target: NodePath = Field(description="The absolute path of the copy in nodes")

    @property
    def destination(self) -> str:
        """As with cp, a file whose target ends in / keeps its name."""
        if self.target.endswith("/") and not self.source.is_dir():
            return self.target + self.source.name
        return self.target


class Mount(ForNodes):
    source: LocalPath = Field(description="The folder to mount")
    target: NodePath | None = Field(
        default=None,
        description="The folder's absolute path in nodes. By default it is the same as on the "
        "local machine",
    )
    readonly: StrictBool = Field(
        default=False, description="Keeps nodes from writing to the folder"
    )

    @property
    def destination(self) -> str:
        return (self.target or str(self.source.resolve())).rstrip("/") or "/"

    @model_validator(mode="after")
    def _is_folder_with_a_place(self) -> Self:
        if not self.source.is_dir():
            raise ValueError(f"{self.source} is not a folder. Mount its folder, or use [[files]]")
        try:
            check_mount_point(self.destination)
        except ValueError as error:
            raise ValueError(f"{error}. Give another target") from None
        return self


class Setup(ForNodes):
    source: LocalPath = Field(
        description="The script to run. If it has no `#!` line, `bash -e` runs it"
    )
    user: UserName = Field(default="root", description="The user who runs the script")

    @field_validator("source")
    @classmethod
    def _is_script(cls, source: Path) -> Path:
        if not source.is_file():
            raise ValueError(f"{source} is not a script. Name a file")
        return source


def _scripts(value: object) -> object:
    listed = value if isinstance(value, list | tuple) else [value]
    return [{"source": each} if isinstance(each, str | Path) else each for each in listed]


def _one_or_list(schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
    one = [{"type": "string"}, handler(schema)["items"]]
    return {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}}]}


Setups = Annotated[
    tuple[Setup, ...],
    BeforeValidator(_scripts),
    GetPydanticSchema(get_pydantic_json_schema=_one_or_list),
]


def _not_of_the_system(name: str) -> str:
    return name if name == "root" else not_the_systems(name)


class Host(Table):
    """Makes the cluster an extension of this machine, for `slxc env`."""

    project: LocalPath = Field(
        default=Path(),
        validate_default=True,
        description="The project's folder. slxc mounts it at the same path in nodes, and they can "
        "write to it",
    )
    python: LocalPath | None = Field(
        default=None,
        description="The Python interpreter to mount. By default slxc mounts those of your active "
        "environment, of the project's `.venv` and of slxc itself",
    )

    home: StrictBool = Field(
        default=False,
        description="Mounts your real home, which jobs can then read and change. By default "
        "`slxc env` gives you an empty one that nodes share",
    )
    user: Annotated[UserName, AfterValidator(_not_of_the_system)] | None = Field(
        default=None,
        description="The user as whom your commands run. slxc makes it if it does not exist. By "
        "default it has your own name, which may be root",
    )

    @field_validator("home")
    @classmethod
    def _home_can_be_mounted(cls, is_shared: bool) -> bool:
        if is_shared and not real_home().is_dir():
            raise ValueError(f"cannot share {real_home()}, which is not a folder. Remove the key")
        if is_shared:
            check_mount_point(str(real_home().resolve()))
        return is_shared

    @field_validator("project")
    @classmethod
    def _can_be_mounted(cls, project: Path) -> Path:
        if not project.is_dir():
            raise ValueError(f"{project} is not a folder. Name your project's")
        try:
            check_mount_point(str(project.resolve()))
        except ValueError as error:
            raise ValueError(f"{error}. Name a folder of the project's own") from None
        return project.resolve()

    @field_validator("python")
    @classmethod
    def _is_program(cls, python: Path | None) -> Path | None:
        if python and not (python.is_file() and re.match("python|pypy", python.name)):
            raise ValueError(
                f'{python} is not an interpreter. Write one such as ".venv/bin/python"'
            )
        return python
