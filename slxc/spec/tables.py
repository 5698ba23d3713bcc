"""The tables of cluster.toml, each checked on its own."""

import re
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from slxc.spec.settings import EnrootConf, Logins, Options, SlurmConf
from slxc.spec.values import (
    ANY_RELEASE,
    SLURM_RELEASES,
    DnsName,
    HostPath,
    PlugstackWord,
    SlurmRelease,
    Word,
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
    source: HostPath | None = None
    configure: tuple[Word, ...] = ()
    """More words for the source's configure script."""
    conf: SlurmConf = Field(default_factory=lambda: MappingProxyType({}))

    @property
    def release(self) -> str:
        return _release_of(self.source) if self.source else self.version

    @property
    def packaged_release(self) -> str:
        """That of the node image. A source is built on the Debian of its own time."""
        if not self.source or self.version == ANY_RELEASE:
            return self.version
        earlier = (each for each in SLURM_RELEASES if each <= self.release)
        return max(earlier, default=SLURM_RELEASES[0])

    @field_validator("source")
    @classmethod
    def _is_unconfigured_tree(cls, source: Path | None) -> Path | None:
        if source and not (_release_of(source) and (source / "configure").is_file()):
            raise ValueError(
                f"{source} is not a source tree of Slurm. Name the folder with META and configure"
            )
        if source and (source / "config.status").exists():
            raise ValueError(f"{source} has been built in place. Run `make distclean` there")
        return source

    @model_validator(mode="after")
    def _source_decides(self) -> Self:
        if self.configure and not self.source:
            raise Conflict("needs a source to configure. Add one", "slurm", "configure")
        if "version" in self.model_fields_set and self.version not in (ANY_RELEASE, self.release):
            message = f"is not that of the source, which has {self.release}. Remove it"
            raise Conflict(message, "slurm", "version")
        return self


def _release_of(tree: Path) -> str:
    meta = (tree / "META").read_text("utf-8", "replace") if (tree / "META").is_file() else ""
    found = re.search(r"Major:\s*(\d+)\s+Minor:\s*(\d+)", meta)
    return f"{found[1]}.{found[2]:0>2}" if found else ""


class Cgroup(Table):
    conf: Options = Field(default_factory=lambda: MappingProxyType({}))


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

    @property
    def python_copy(self) -> Path | None:
        return self.source if isinstance(self.source, Path) and self.source.is_dir() else None

    @field_validator("source")
    @classmethod
    def _is_build_or_copy(cls, source: str | Path) -> str | Path:
        if isinstance(source, Path) and not (
            (source.is_file() and source.suffix in (".so", ".deb"))
            or all((source / name).is_file() for name in ("__init__.py", "plugin.py"))
        ):
            raise ValueError(
                f"{source} is not a build of pyxis. "
                "Name spank_pyxis.so, a .deb, or a copy of the folder slxc/guest/pyxis"
            )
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
    options: tuple[Word, ...] = ()
    """Words for srun, such as --account=test."""
