"""[services]: what runs in a cluster besides Slurm, if it is asked for."""

from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Annotated

from pydantic import BeforeValidator, Field, StrictBool, field_validator

from slxc.spec.accounting import Accounting
from slxc.spec.settings import CondorConf
from slxc.spec.tables import Table
from slxc.spec.values import choice_or_path


class Wrapper(Table):
    source: Annotated[str | Path, choice_or_path("builtin")] = "builtin"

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
    wrapper: Wrapper = Field(default_factory=Wrapper)
    conf: CondorConf = Field(default_factory=lambda: MappingProxyType({}))


def switch_or_table(value: object) -> object:
    if isinstance(value, bool):
        return {} if value else None
    if not isinstance(value, Mapping | Table | None):
        raise ValueError("must be true or false without quotes, or a table")
    return value


class Services(Table):
    htcondor: Annotated[HTCondor | None, BeforeValidator(switch_or_table)] = None
    accounting: Annotated[Accounting | None, BeforeValidator(switch_or_table)] = None
    slurmrestd: StrictBool = False
    ssh: StrictBool = False
    mpi: StrictBool = False
