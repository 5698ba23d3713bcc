"""The tables of cluster.toml, each checked on its own."""

import re
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from slxc.spec import hostlist
from slxc.spec.settings import EnrootConf, Logins, SlurmConf
from slxc.spec.values import (
    DnsName,
    Hostlist,
    HostPath,
    NodePath,
    PlugstackWord,
    SlurmRelease,
    choice_or_path,
)


class Conflict(ValueError):
    """Values that are each valid do not fit together. `key` is the one to change."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Slurm(Table):
    version: SlurmRelease = "24.11"
    conf: SlurmConf = Field(default_factory=lambda: MappingProxyType({}))


class PyxisConf(Table):
    """pyxis's arguments in plugstack.conf. One that is left out keeps pyxis's default."""

    runtime_path: PlugstackWord | None = None
    execute_entrypoint: bool | None = None
    container_scope: Literal["job", "global"] | None = None
    sbatch_support: bool | None = None
    remap_root: bool | None = None
    epilog: bool | None = None
    use_enroot_load: bool | None = None
    use_squashfuse: bool | None = None
    importer: PlugstackWord | None = None


class Pyxis(Table):
    source: Annotated[str | Path, choice_or_path("builtin", "none")] = "builtin"
    conf: PyxisConf = Field(default_factory=PyxisConf)

    @field_validator("source")
    @classmethod
    def _is_library_or_package(cls, source: str | Path) -> str | Path:
        if isinstance(source, Path) and not (source.is_file() and source.suffix in (".so", ".deb")):
            raise ValueError(f"{source} is not a build of pyxis. Name spank_pyxis.so or a .deb")
        return source


class Enroot(Table):
    source: Annotated[str | Path, choice_or_path("builtin")] = "builtin"
    version: str | None = Field(default=None, pattern=r"^[0-9]+\.[0-9]+\.[0-9]+$")
    conf: EnrootConf = Field(default_factory=lambda: MappingProxyType({}))

    @property
    def is_builtin(self) -> bool:
        return self.source == "builtin" and self.version is None

    @field_validator("source")
    @classmethod
    def _is_packages_or_tree(cls, source: str | Path) -> str | Path:
        if isinstance(source, Path) and not (
            source.suffix == ".deb"
            or any(source.glob("enroot*.deb"))
            or (source / "usr/bin/enroot").exists()
        ):
            raise ValueError(
                f"{source} is not a build of enroot. "
                "Name a .deb, a folder of them, or a tree that has usr/bin/enroot"
            )
        return source

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        if self.version and isinstance(self.source, Path):
            raise Conflict("cannot stand beside source. Remove one of them", "enroot", "version")
        return self


class Registry(Table):
    aliases: tuple[DnsName, ...] | None = None
    """Other registries' names that lead to this one. By default Docker Hub's, when offline."""
    logins: Logins = Field(default_factory=lambda: MappingProxyType({}))


class Ready(Table):
    enabled: StrictBool = True
    options: tuple[Annotated[str, Field(pattern=r"^[^\x00]+$")], ...] = ()
    """Words for srun, such as --account=test."""


class Plugin(Table):
    source: HostPath
    args: tuple[PlugstackWord, ...] = ()

    @property
    def name(self) -> str:
        return self.source.stem

    @field_validator("source")
    @classmethod
    def _is_python_module(cls, source: Path) -> Path:
        if not source.is_file() or not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*\.py", source.name):
            raise ValueError(
                f"{source.name!r} is not a Python plugin. "
                "Give a file whose name is letters, digits, - and _, such as hello.py"
            )
        return source


class File(Table):
    source: HostPath
    target: NodePath
    nodes: Hostlist | None = None

    @property
    def destination(self) -> str:
        """As with cp, a file whose target ends in / keeps its name."""
        if self.target.endswith("/") and not self.source.is_dir():
            return self.target + self.source.name
        return self.target

    def goes_to(self, node: str) -> bool:
        return self.nodes is None or node in hostlist.expand(self.nodes)
