"""What a report holds. Times are in seconds since 1970."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from slxc.state.faults import FaultRecord

if TYPE_CHECKING:
    from slxc.report.workload import Workload


@dataclass
class Run:
    """One stay of a job on its nodes. A job that waits, or never started, has none of those."""

    job: int
    state: str
    nodes: tuple[str, ...] = ()
    start: float | None = None
    end: float | None = None
    name: str = ""
    user: str = ""
    partition: str = ""
    remark: str = ""
    """How it exited, or why it waits."""
    account: str = ""
    cpus: int = 0
    submitted: float | None = None


class Line(NamedTuple):
    time: float | None
    node: str
    daemon: str
    text: str


@dataclass
class Report:
    cluster: str
    backend: str
    made: float
    nodes: dict[str, str]
    """Each with its state in the engine."""
    title: str = ""
    since: float | None = None
    packs: dict[str, Sequence[str]] = field(default_factory=dict)
    """The containers that nodes share, with those nodes."""
    runs: list[Run] = field(default_factory=list)
    workload: "Workload | None" = None
    faults: list[FaultRecord] = field(default_factory=list)
    lines: list[Line] = field(default_factory=list)
    crashes: list[tuple[str, str]] = field(default_factory=list)
    """Each in a line, and its backtrace."""
    calls: list[tuple[str, str]] = field(default_factory=list)
    """Each Slurm command's line, and its script and output."""
    outputs: list[tuple[str, str]] = field(default_factory=list)
    """Each batch job in a line, and the end of its output."""
    files: dict[str, str] = field(default_factory=dict)
    omissions: list[str] = field(default_factory=list)
    """A sentence for each thing that is missing."""
