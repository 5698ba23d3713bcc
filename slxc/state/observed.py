"""A cluster as it was found."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from slxc.backends import NodeState
from slxc.nodes.manifest import Manifest
from slxc.state.faults import FaultRecord
from slxc.state.record import Record

HANDED_OVER = "handed-over"
"""The annotation behind `Observed.handed_over`."""
EARLIER_RELEASES = "earlier-releases"
"""The annotation behind `Observed.earlier_releases`."""


@dataclass(frozen=True)
class ObservedFiles:
    manifest: Manifest
    attempted: Manifest
    """That of an update which failed part of the way, or else the same."""
    edited: tuple[str, ...] = ()
    """Of the files that the spec would change, those that hold something of a user's."""
    written: tuple[str, ...] = ()
    """If the node is to go, all files outside its volumes that hold something of a user's."""
    is_certain: bool = True
    """If not, `edited` has those that may, and `written` is unknown."""


@dataclass(frozen=True)
class ObservedNode:
    state: NodeState
    fingerprints: Mapping[str, str] = field(default_factory=dict)
    stopped_daemons: tuple[str, ...] = ()
    """Known only while it runs, as is its outdated software."""
    outdated_software: tuple[str, ...] = ()
    files: ObservedFiles | None = None
    """None if it stays as it is."""
    is_connected: bool = True
    engine_host: str | None = None
    failure: str = ""
    """Why it cannot be inspected."""
    packed: tuple[str, ...] = ()
    """If it is a pack that does not stay as it is, the nodes that it has."""


@dataclass(frozen=True)
class Job:
    id: str
    user: str
    partitions: frozenset[str] = frozenset()
    is_batch: bool = True
    nodes: frozenset[str] = frozenset()
    required_nodes: frozenset[str] = frozenset()
    account: str = ""
    qos: str = ""


@dataclass(frozen=True)
class Observed:
    format: int
    record: Record | None
    nodes: Mapping[str, ObservedNode] = field(default_factory=dict)
    """Those that have ever been started."""
    unstarted: tuple[str, ...] = ()
    builders: tuple[str, ...] = ()
    volumes: frozenset[str] = frozenset()
    faults: tuple[FaultRecord, ...] = ()
    """Those in force."""
    slurm_conf: str | None = None
    """The controller's, with what it includes, if its files differ from the spec's."""
    jobs: tuple[Job, ...] | None = None
    """None if Slurm could not be asked. It is not asked while no node differs from the spec."""
    handed_over: frozenset[str] = frozenset()
    """Nodes that have left their daemons' data for the ones that replace them."""
    earlier_releases: Mapping[str, str] = field(default_factory=dict)
    """While a change of release is unfinished, the one that each of the daemons' data came from."""
    joiners: Mapping[str, str] = field(default_factory=dict)
    """The clusters that use its slurmdbd, each with its oldest release of Slurm."""
