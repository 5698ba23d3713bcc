"""What a service may know of the cluster and of the node that it runs on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from slxc.archive import Entry, digest
from slxc.render import rendered
from slxc.spec.releases import Release, release_named

if TYPE_CHECKING:
    from slxc.gpus import Hardware
    from slxc.host import Account
    from slxc.spec import ClusterSpec
    from slxc.spec.nodes import NodeGroup
    from slxc.spec.slurm import Slurm


class Role(StrEnum):
    CONTROLLER = "controller"
    BACKUP = "backup"
    """It takes over when the controller is gone."""
    DATABASE = "database"
    LOGIN = "login"
    REGISTRY = "registry"
    STORAGE = "storage"
    """It fills /home and /shared, and serves them if there are several hosts."""
    COMPUTE = "compute"


@dataclass(frozen=True)
class Member:
    """A node or a pack of them, as far as cluster.toml tells."""

    name: str
    roles: frozenset[Role]
    slurm: "Slurm"
    group: "NodeGroup | None" = None
    """That of a compute node."""
    hardware: "Hardware | None" = None
    capabilities: tuple[str, ...] = ()
    packed: Mapping[str, "Hardware | None"] = field(default_factory=dict)
    """The nodes of a pack, whose GPUs differ in their UUIDs."""

    @property
    def nodes(self) -> list[str]:
        return list(self.packed) or [self.name]

    @property
    def has_docker(self) -> bool:
        return bool(self.group and self.group.docker)

    @property
    def is_in_cloud(self) -> bool:
        return bool(self.group and self.group.cloud)


@dataclass(frozen=True)
class JoinedCluster:
    """The one whose slurmdbd a cluster uses."""

    name: str
    name_in_slurm: str
    database_address: str
    database_birth: str
    """A database that is made anew has another."""
    addresses: Mapping[str, str]
    """Those that the joining cluster's nodes have on its network."""
    secrets: Mapping[str, bytes]
    """The keys by which its daemons trust others."""

    @property
    def database_host(self) -> str:
        return f"db.{self.name}"

    @property
    def fingerprint(self) -> str:
        """A cluster that is made anew under the same name has another."""
        return digest([Entry(*each) for each in sorted(self.secrets.items())], self.name)


@dataclass(frozen=True)
class Context:
    spec: "ClusterSpec"
    members: Mapping[str, Member]
    addresses: Mapping[str, str]
    gateway: str
    """The engine host's address on the cluster's network."""
    accounts: list["Account"]
    enforced: Collection[str]
    """Those of memory, swap and cores that the engine's host can limit."""
    joined: JoinedCluster | None = None
    stand_ins: Path | None = None
    """The local machine's folder with the home and the temporary files of `slxc env`."""

    def node_with(self, role: Role) -> str:
        return next(name for name, member in self.members.items() if role in member.roles)

    def release_of(self, role: Role) -> str:
        return self.members[self.node_with(role)].slurm.release

    @property
    def controllers(self) -> list[str]:
        """The primary, and then its backup if it has one."""
        roles = {Role.CONTROLLER, Role.BACKUP}
        return [name for name, member in self.members.items() if roles & member.roles]

    @cached_property
    def oldest_release(self) -> Release:
        """All nodes share a slurm.conf, which has to suit this one."""
        return release_named(self.spec.releases[0])

    def render(self, targets: Mapping[str, str], **more: object) -> list[Entry]:
        """`targets` gives each template's path in a node. Templates see this object's members."""
        derived = {n: getattr(self, n) for n in ("node_with", "controllers", "oldest_release")}
        return rendered(targets, {**vars(self), **derived, **more})
