"""What the engine remembers of the spec that a cluster was made from."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from slxc.backends import ClusterState
from slxc.backends.protocol import FORMAT
from slxc.errors import SlxcError
from slxc.services import Role, Service, all_services
from slxc.state.migrations import migrated

ANNOTATION = "record"


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class NodeRecord(_Frozen):
    roles: tuple[Role, ...] = ()
    services: tuple[str, ...] = ()
    release: str | None = None
    """That of its Slurm, unless it is the controller's."""
    packed: tuple[str, ...] = ()
    """The nodes that share this container, in the order of their ports."""

    @property
    def known_services(self) -> list[Service]:
        return [each for each in all_services() if each.name in self.services]


class Numbers(_Frozen):
    """What a cluster has given out. They stay while it changes."""

    nodes: dict[str, int] = {}
    """Each node's place in the subnet."""
    users: dict[str, int] = {}
    groups: dict[str, int] = {}
    in_joined: dict[str, int] = {}
    """Each node's place in the subnet of the cluster that it has joined."""


class Dumped(_Frozen):
    """What the file of [services.accounting] dump had."""

    members: dict[str, list[str]] = {}
    """By account."""
    qos: list[str] = []

    @property
    def patience(self) -> int:
        """The seconds that a start may take longer, for the homes and the calls of sacctmgr."""
        return len(self.members) // 2 + sum(map(len, self.members.values())) // 5


class Record(_Frozen):
    format: int = FORMAT
    """That in which it was stored."""
    nodes: dict[str, NodeRecord]
    """One for each container."""
    release: str | None = None
    """That of the controller's Slurm, which formats 1 and 2 do not have."""
    settings: dict[str, Any] = {}
    """The spec, less its defaults and the paths of its sources."""
    contents: dict[str, Any] = {}
    """For each key that has sources, their digests."""
    sources: dict[str, Any] = {}
    """The paths that `settings` lacks, of [[files]] and of services."""
    code: dict[str, Any] | None = None
    """The keys from which software is built, which format 1 does not have."""
    host_user: str | None = None
    """With [host], the name that the local machine's user has in the cluster."""
    host_folders: tuple[Path, ...] = ()
    """The local machine's folders that have the same path on the login node."""
    host_programs: Path | None = None
    """Among those, the `bin` of the project's Python."""
    stand_ins: Path | None = None
    """Among those, slxc's own, with what `slxc env` gives for HOME and TMPDIR."""
    numbers: Numbers = Numbers()
    dumped: Dumped = Dumped()

    def nodes_with(self, role: Role) -> list[str]:
        return [name for name, node in self.nodes.items() if role in node.roles]

    def nodes_in(self, containers: Iterable[str]) -> list[str]:
        """As users and Slurm know them, with its nodes in place of each pack."""
        found = ((name, self.nodes.get(name)) for name in containers)
        return [each for name, own in found for each in (own and own.packed) or [name]]

    @property
    def compute_nodes(self) -> list[str]:
        return self.nodes_in(self.nodes_with(Role.COMPUTE))

    def release_of(self, role: Role) -> str | None:
        own = (self.nodes[name].release for name in self.nodes_with(role))
        return next(own, None) or self.release

    @property
    def oldest_release(self) -> str:
        return min(node.release or self.release or "" for node in self.nodes.values())

    @property
    def joined_cluster(self) -> str | None:
        return self.accounting.get("join")

    @property
    def accounting(self) -> dict[str, Any]:
        """Empty if it is off, or has only its defaults."""
        return self.settings.get("services", {}).get("accounting") or {}

    @property
    def has_own_code(self) -> bool:
        """Whether Slurm's programs run any of the user's."""
        code = self.code or {}
        trees = (str(code.get(key, {}).get("source")) for key in ("slurm", "pyxis"))
        return bool(code.get("plugins")) or any(each.startswith("/") for each in trees)

    @property
    def has_sanitizers(self) -> bool:
        return any(each.get("sanitize") for each in (self.code or {}).get("plugins", []))

    def has_service(self, name: str) -> bool:
        return any(name in node.services for node in self.nodes.values())

    def text(self) -> str:
        # Not pydantic's JSON, which refuses a path that is not UTF-8.
        return json.dumps(self.model_dump(), default=str)


def record_in(state: ClusterState) -> Record:
    """A crash or a prune may have left none. The cluster then seems to have one node."""
    if state.is_from_newer_release:
        raise FromNewerRelease(state.name, state.format)
    try:
        stored = json.loads(state.record or "{}")
        # A newer slxc that takes a cluster over cannot change its labels.
        if stored.get("format", 0) > FORMAT:
            raise FromNewerRelease(state.name, stored["format"])
        return Record.model_validate(migrated(stored))
    except ValueError as error:
        raise SlxcError(
            f"cannot read the record of the cluster {state.name}",
            details=str(error),
            cure=f"Remove the cluster with `slxc down --name {state.name}`.",
        ) from None


class FromNewerRelease(SlxcError):
    def __init__(self, cluster: str, format: int) -> None:
        super().__init__(
            f"the cluster {cluster} was made by a newer slxc (format {format})",
            cure=f"Upgrade slxc, or remove it with `slxc down --name {cluster}`.",
        )


def refuse_if_of_first_format(state: ClusterState, what: str) -> None:
    if state.format == 1:
        raise SlxcError(
            f"{state.name} was made by an earlier slxc, and cannot {what}",
            cure=f"Copy out what you need, remove it with `slxc down --name {state.name}`, "
            "and make it again.",
        )
