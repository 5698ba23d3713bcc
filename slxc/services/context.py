"""What a service may know of the cluster and of the node that it runs on."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.render import rendered

if TYPE_CHECKING:
    from slxc.gpus import Hardware
    from slxc.host import Account
    from slxc.spec import ClusterSpec
    from slxc.spec.nodes import NodeGroup


class Role(StrEnum):
    CONTROLLER = "controller"
    DATABASE = "database"
    LOGIN = "login"
    REGISTRY = "registry"
    STORAGE = "storage"
    """It fills /home and /shared, and serves them if there are several hosts."""
    COMPUTE = "compute"


@dataclass(frozen=True)
class Member:
    """A node, as far as cluster.toml tells."""

    name: str
    roles: frozenset[Role]
    group: "NodeGroup | None" = None
    """That of a compute node."""
    hardware: "Hardware | None" = None
    capabilities: tuple[str, ...] = ()

    @property
    def has_docker(self) -> bool:
        return bool(self.group and self.group.docker)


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

    def node_with(self, role: Role) -> str:
        return next(name for name, member in self.members.items() if role in member.roles)

    def render(self, targets: Mapping[str, str], **more: object) -> list[Entry]:
        """`targets` gives each template's path in a node. Templates see this object's members."""
        return rendered(targets, {**vars(self), "node_with": self.node_with, **more})
