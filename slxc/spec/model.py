"""The keys of cluster.toml."""

import re
from collections import Counter
from pathlib import Path
from types import MappingProxyType
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictBool, field_validator, model_validator

from slxc.spec import hostlist
from slxc.spec.settings import EnrootConf, Logins, SlurmConf
from slxc.spec.values import (
    ClusterName,
    DnsName,
    Hostlist,
    HostPath,
    Mebibytes,
    NodePath,
    PlugstackWord,
    choice_or_path,
)

CONTROLLER = "ctl"
DEFAULT_NAME = "dev"
REGISTRY = "registry.test"
_DOCKER_HUB = ("docker.io", "registry-1.docker.io", "index.docker.io")


class Conflict(ValueError):
    """Values that are each valid do not fit together. `key` is the one to change."""

    def __init__(self, message: str, *key: str | int) -> None:
        super().__init__(message)
        self.key = key


class Table(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Slurm(Table):
    version: Literal["24.11"] = "24.11"
    conf: SlurmConf = Field(default_factory=lambda: MappingProxyType({}))


class NodeGroup(Table):
    names: Hostlist = "cn[1-2]"
    cpus: int = Field(default=4, ge=1, le=4096, strict=True)
    memory: Mebibytes = 2048

    @property
    def hostnames(self) -> tuple[str, ...]:
        return hostlist.expand(self.names)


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


class ClusterSpec(Table):
    """A whole cluster. `ClusterSpec()` is the default one."""

    format: Literal[1] = 1
    name: ClusterName = DEFAULT_NAME
    backend: Literal["docker"] = "docker"
    internet: StrictBool = True
    slurm: Slurm = Field(default_factory=Slurm)
    nodes: tuple[NodeGroup, ...] = Field(default_factory=lambda: (NodeGroup(),))
    pyxis: Pyxis = Field(default_factory=Pyxis)
    enroot: Enroot = Field(default_factory=Enroot)
    registry: Registry = Field(default_factory=Registry)
    ready: Ready = Field(default_factory=Ready)
    plugins: tuple[Plugin, ...] = ()
    files: tuple[File, ...] = ()

    @property
    def compute_nodes(self) -> dict[str, NodeGroup]:
        return {name: group for group in self.nodes for name in group.hostnames}

    @property
    def hostnames(self) -> tuple[str, ...]:
        return (CONTROLLER, *self.compute_nodes)

    @property
    def registry_names(self) -> tuple[str, ...]:
        aliases = self.registry.aliases
        if aliases is None:
            aliases = () if self.internet else _DOCKER_HUB
        expanded = (
            name for each in aliases for name in (_DOCKER_HUB if each in _DOCKER_HUB else [each])
        )
        return tuple(dict.fromkeys([REGISTRY, *expanded]))

    @property
    def default_memory_per_cpu(self) -> int:
        """Low enough that a job with no --mem can have every CPU of any node."""
        return max(1, min(group.memory // group.cpus for group in self.nodes))

    @model_validator(mode="after")
    def _nodes_are_distinct(self) -> Self:
        if not self.nodes:
            raise Conflict("is empty. Add a group, or remove the key for the default", "nodes")
        taken = {CONTROLLER, "localhost"}
        for index, group in enumerate(self.nodes):
            for name in group.hostnames:
                if name.lower() in taken:
                    raise Conflict(f"{name} is taken. Choose another name", "nodes", index, "names")
                taken.add(name.lower())
            if len(taken) - 2 > hostlist.MAX_NODES:
                message = f"brings the cluster past the limit of {hostlist.MAX_NODES} nodes"
                raise Conflict(message, "nodes", index, "names")
        return self

    @model_validator(mode="after")
    def _aliases_are_not_nodes(self) -> Self:
        for name in {*self.hostnames, "localhost"}.intersection(self.registry_names):
            raise Conflict(f"{name} is a node. Choose another name", "registry", "aliases")
        return self

    @model_validator(mode="after")
    def _files_go_to_known_nodes(self) -> Self:
        for index, file in enumerate(self.files):
            if unknown := set(hostlist.expand(file.nodes or CONTROLLER)) - set(self.hostnames):
                message = (
                    f"the cluster has no {hostlist.fold(unknown)}. "
                    f"Choose from {hostlist.fold(self.hostnames)}"
                )
                raise Conflict(message, "files", index, "nodes")
        return self

    @model_validator(mode="after")
    def _plugins_are_distinct(self) -> Self:
        uses = Counter(["pyxis"] if self.pyxis.source != "none" else [])
        for index, plugin in enumerate(self.plugins):
            uses[plugin.name] += 1
            if uses[plugin.name] > 1:
                message = f"another plugin is named {plugin.name}. Rename the file"
                raise Conflict(message, "plugins", index, "source")
        return self
