"""What slxc asks of an engine. Every failure is a SlxcError."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from ipaddress import IPv4Network
from pathlib import Path
from typing import IO, Literal, Protocol

from slxc.errors import SlxcError

FORMAT = 1
"""The version of what slxc leaves in an engine: labels, names and the layout inside nodes."""

NodeState = Literal["new", "running", "stopped"]
"""A new node was created and has never been started."""


class NameTaken(SlxcError):
    """Somebody else has just begun a cluster of this name, which is theirs to remove."""


@dataclass(frozen=True)
class HostFacts:
    cgroup_version: int
    limits_memory: bool
    limits_swap: bool


@dataclass(frozen=True)
class NodePlan:
    name: str
    image: str
    command: tuple[str, ...]
    address: str | None = None
    """None leaves the node without a network."""
    shared_paths: tuple[str, ...] = ()
    private_paths: tuple[str, ...] = ()
    shm_mib: int = 64


@dataclass(frozen=True)
class ClusterState:
    """What an engine holds of one cluster, which after a crash may be any part of it."""

    name: str
    format: int
    subnet: IPv4Network | None
    record: str
    """The text that was given to `create_network`."""
    nodes: Mapping[str, NodeState]

    @property
    def is_from_newer_release(self) -> bool:
        return self.format > FORMAT


class Stream(IntEnum):
    STDOUT = 1
    STDERR = 2


class Process(Protocol):
    """A command that runs in a node. One thread may write while another reads."""

    def write(self, data: bytes) -> None:
        """Send input. Raises OSError once the command takes no more."""

    def close_input(self) -> None: ...

    def output(self) -> Iterator[tuple[Stream, bytes]]: ...

    def resize(self, columns: int, rows: int) -> None: ...

    def exit_status(self) -> int:
        """Call once the output has ended."""

    def hang_up(self) -> None:
        """End `output`, from any thread. The command itself runs on."""

    def close(self) -> None: ...


class ImageStore(Protocol):
    def names(self) -> set[str]: ...

    def add(self, name: str, root_filesystem: Path) -> None: ...

    def remove(self, name: str) -> bool:
        """False if a node still uses it."""


class Backend(Protocol):
    @property
    def images(self) -> ImageStore: ...

    def host_facts(self) -> HostFacts: ...

    def clusters(self) -> dict[str, ClusterState]: ...

    def create_network(self, cluster: str, record: str, *, internet: bool) -> IPv4Network: ...

    def create_node(self, cluster: str, plan: NodePlan) -> None:
        """Also makes the volumes that the node needs and the cluster lacks."""

    def set_running(self, cluster: str, node: str, running: bool) -> None: ...

    def put(self, cluster: str, node: str, archive: IO[bytes]) -> None:
        """Unpack a tar archive at the node's root. The node need not be running."""

    def get(self, cluster: str, node: str, path: str, archive: IO[bytes]) -> bool:
        """Write a tar archive of `path`, following it if it is a link. False if it is absent."""

    def spawn(self, cluster: str, node: str, command: Sequence[str], *, tty: bool) -> Process:
        """Start a command as root."""

    def remove(self, cluster: str, node: str | None = None) -> None:
        """Remove one node, or everything that carries the cluster's label."""
