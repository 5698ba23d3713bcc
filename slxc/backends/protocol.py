"""What slxc asks of an engine. Every failure is a SlxcError."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from ipaddress import IPv4Network
from pathlib import Path
from typing import IO, Literal, Protocol

from slxc.errors import SlxcError, last_lines
from slxc.layered import LayerFile

FORMAT = 3
"""The version of what slxc leaves in an engine: labels, names and the layout inside nodes."""

NodeState = Literal["new", "running", "stopped", "frozen"]
"""A new node was created and has never been started."""


class NotPermitted(SlxcError):
    def __init__(self, engine: str, group: str) -> None:
        super().__init__(
            f"you may not use {engine}",
            cure=f"Join its group with `sudo usermod -aG {group} $USER`, then log in again.",
        )


class NameTaken(SlxcError):
    """Somebody else has just begun a cluster of this name, which is theirs to remove."""

    def __init__(self, cluster: str, holder: str = "somebody else is creating") -> None:
        super().__init__(f"{holder} a cluster named {cluster}", cure="Choose another --name.")


class HostSilent(SlxcError):
    def __init__(self, host: str, evidence: str, cure: str) -> None:
        super().__init__(f"the host {host} does not answer", details=evidence, cure=cure)

    def leaves(self, what: str) -> SlxcError:
        """As the reason why something could not be removed."""
        return SlxcError(
            f"{self.brief}, so a part of {what} is left",
            details=self.details,
            cure=f"{self.cure}\nThen repeat the command.",
        )


class NodeLost(SlxcError):
    def __init__(self, cluster: str, node: str) -> None:
        super().__init__(
            f"the cluster {cluster} has lost its node {node}",
            cure=f"Restore it with `slxc up --name {cluster}`.",
        )


class NodeFrozen(SlxcError):
    def __init__(self, cluster: str, node: str) -> None:
        super().__init__(
            f"{node} is frozen", cure=f"Thaw it with `slxc fault undo --name {cluster}`."
        )


class NodeStopped(SlxcError):
    def __init__(self, cluster: str, node: str, last_words: str) -> None:
        super().__init__(
            f"{node} is not running",
            details=last_lines(last_words, 10),
            cure=f"Start it with `slxc up --name {cluster}`.",
        )


@dataclass(frozen=True)
class HostFacts:
    engine: str
    """Its name and version."""
    architecture: str
    """As `uname -m` prints it on Linux."""
    cgroup_version: int
    limits: Mapping[Literal["memory", "swap", "cores"], bool]
    """Which of these its cgroups can enforce."""
    privileged: bool = False
    """Whether all nodes have to be privileged containers."""
    memory_mib: int | None = None
    is_docker_desktop: bool = False
    """Then the engine's host is a virtual machine, although its socket is local."""


@dataclass(frozen=True)
class NodePlan:
    name: str
    image: str
    command: tuple[str, ...]
    address: str | None = None
    """None leaves the node without a network."""
    shared_paths: tuple[str, ...] = ()
    private_paths: tuple[str, ...] = ()
    volume_owners: Mapping[str, str] = field(default_factory=dict)
    """Those of the private paths that show another node's volume, each with that node."""
    shm_mib: int = 64
    devices: Mapping[str, Path | tuple[int, int]] = field(default_factory=dict)
    """Each path with the engine host's device, or with numbers that need no file there."""
    host_files: Mapping[str, Path] = field(default_factory=dict)
    """Each path with the engine host's file or folder that is seen there, read-only."""
    host_folders: Mapping[str, Path] = field(default_factory=dict)
    """Likewise, but left out where the engine does not see the local machine's files."""
    writable_folders: Mapping[str, Path] = field(default_factory=dict)
    acts_as_host: bool = False
    """Whether its ids must be the engine host's. All nodes that share volumes agree on it."""
    capabilities: tuple[str, ...] = ()
    """Beyond those that every node has, as NET_ADMIN."""
    manages_devices: bool = False
    """Whether it must confine devices. It is the same for all nodes that share volumes."""
    host: str | None = None
    """One that was given to `connect`. None is that of the engine that slxc talks to."""

    @property
    def volumes(self) -> dict[str, str | None]:
        """Each path with the node whose volume is there, or with None for a shared one."""
        private = {path: self.volume_owners.get(path, self.name) for path in self.private_paths}
        return {**dict.fromkeys(self.shared_paths), **private}


def volume_key(path: str, node: str | None = None) -> str:
    """How `ClusterState.volumes` names the volume at a path: a node's own, or a shared one."""
    # Docker's volumes are named by it.
    name = path.strip("/").replace("/", "_")
    return f"{node}.{name}" if node else name


@dataclass(frozen=True)
class ClusterState:
    """What an engine holds of one cluster, which after a crash may be any part of it."""

    name: str
    format: int
    subnet: IPv4Network | None
    record: str
    """The text that was given to `create_network`, unless there is an annotation named `record`."""
    nodes: Mapping[str, NodeState]
    privileged: bool = False
    """Whether any of its nodes is a privileged container."""
    annotations: Mapping[str, str] = field(default_factory=dict)
    spans_hosts: bool = False
    """Whether its network can."""
    hosts: Mapping[str, str] = field(default_factory=dict)
    """Where each node is that is not with the engine that slxc talks to."""
    silent_hosts: tuple[HostSilent, ...] = ()
    """`nodes` lacks theirs."""
    disconnected: frozenset[str] = frozenset()
    """Nodes that were made with an address, and are not on the cluster's present network."""
    volumes: frozenset[str] = frozenset()
    """The `volume_key` of each data volume that exists, on any of its hosts."""

    @property
    def is_from_newer_release(self) -> bool:
        return self.format > FORMAT

    def refuse_if_a_host_is_silent(self) -> None:
        """Its nodes would count as lost, and be passed over or made a second time."""
        if self.silent_hosts:
            raise self.silent_hosts[0]


class Stream(IntEnum):
    STDOUT = 1
    STDERR = 2


class Process(Protocol):
    """A command that runs in a node. One thread may write while another reads.

    While its output is left unread it waits, as at a pipe, and holds up no other command.
    """

    def write(self, data: bytes) -> None:
        """Send input. Raises OSError once the command takes no more."""

    def close_input(self) -> None: ...

    def output(self) -> Iterator[tuple[Stream, bytes]]: ...

    def resize(self, columns: int, rows: int) -> None: ...

    def exit_status(self) -> int:
        """Call once the output has ended."""

    def hang_up(self) -> None:
        """End `output`, from any thread. A command with no terminal runs on."""

    def close(self) -> None: ...


class ImageStore(Protocol):
    def names(self) -> set[str]: ...

    def add(self, name: str, layers: Sequence[LayerFile]) -> None:
        """Import layers that were built for the engine's architecture, from the lowest."""

    def remove(self, name: str) -> bool:
        """False if a node still uses it."""

    def remove_abandoned_builds(self) -> Iterator[str]:
        """Remove what a killed build left in the engine. Yields what each was building."""


class UsersImages(Protocol):
    """Images that slxc did not make. They are in Docker whatever the back end."""

    def find(self, name: str) -> str | None:
        """Its id, if the engine has it."""

    def require(self, name: str, *, may_pull: bool) -> str:
        """Its id."""

    def save(self, name: str, archive: IO[bytes]) -> bool:
        """Write it as `docker save` would. False if there is no such image."""

    def export(self, image: str, output: Path) -> None:
        """Write its whole filesystem as a tar archive."""

    def reference_of(self, name: str) -> str:
        """What Docker calls an image of its `ImageStore`."""

    def architecture(self) -> str:
        """Of its containers, as Linux names it."""

    def login_for(self, registry: str) -> tuple[str, str] | None:
        """The name and password that `docker login` stored."""

    def run_build(
        self,
        image: str,
        script: str,
        given: Iterable[bytes],
        results: Path,
        say: Callable[[str], None],
    ) -> bool:
        """Unpack the tar archive `given` at /, and run a script as root in /slxc-build.

        False if it fails. Either way, `results` gets the files of the folder `results` there.
        """


class Backend(Protocol):
    name: str

    @property
    def images(self) -> ImageStore: ...

    def host_facts(self) -> HostFacts: ...

    def network_warnings(self, *, internet: bool) -> list[str]:
        """What on the engine's host may keep such a cluster's network from working.

        Each is a line, followed by its cure.
        """

    def clusters(self) -> dict[str, ClusterState]: ...

    def create_network(
        self,
        cluster: str,
        record: str,
        *,
        internet: bool,
        reaches_host: bool = False,
        preferred: IPv4Network | None = None,
    ) -> IPv4Network:
        """With `internet` or `reaches_host`, the engine's host has the subnet's first address.

        The subnet is `preferred` if that is free.
        """

    def set_annotation(self, cluster: str, key: str, text: str) -> None:
        """Keep a text with a cluster that has a network. A crash leaves the old or the new one.

        It outlives any one node, and the engine's routine clean-up.
        """

    def create_node(self, cluster: str, plan: NodePlan) -> None:
        """Also makes the volumes that the node needs and the cluster lacks."""

    def reconnect(self, cluster: str, node: str, address: str) -> None:
        """Put a disconnected node, running or stopped, on the network without restarting it.

        Only on a new network may the address differ from the one that the node was made with.
        """

    def connect_to_other(self, cluster: str, node: str, other: str, address: str) -> None:
        """Put a node on the network of another cluster as well. It can be repeated.

        The interface has the hardware address that follows from `address`, and may lack that one.
        Removing the other cluster takes the node off its network.
        """

    def set_running(self, cluster: str, node: str, running: bool) -> None:
        """A frozen node is thawed first."""

    def disrupt(self, cluster: str, node: str, how: Literal["kill", "freeze"]) -> None:
        """End or suspend all of a node's processes, with no notice to them."""

    def seed(self, cluster: str, node: str, archive: IO[bytes]) -> None:
        """Have a tar archive unpacked at a new node's root before its command starts."""

    def read(self, cluster: str, node: str, path: str) -> bytes | None:
        """A file, also of a stopped node, by way of any symbolic links. None if it is absent.

        On LXD, a stopped node's volumes are absent.
        """

    def spawn(self, cluster: str, node: str, command: Sequence[str], *, tty: bool) -> Process:
        """Start a command as root."""

    def remove(self, cluster: str, node: str | None = None) -> None:
        """Remove one node, or everything that carries the cluster's label."""
