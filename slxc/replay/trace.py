"""The jobs of a file, whatever its format."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple


class PastJob(NamedTuple):
    """Times are in seconds. A count of 0 or an empty name is not known."""

    line: int
    submitted: float
    ran: float
    limit: float
    cpus: int
    nodes: int
    memory: int
    """In MiB, on all its nodes together, as are its GPUs."""
    gpus: int
    user: str
    account: str
    partition: str
    qos: str


class Unusable(Exception):
    """Its text says what is the matter with a row, in words that fit any such row."""


@dataclass
class Tally:
    """Rows by what is the matter with them."""

    counts: Counter[str] = field(default_factory=Counter)
    first_lines: dict[str, int] = field(default_factory=dict)

    def add(self, reason: str, line: int) -> None:
        self.counts[reason] += 1
        self.first_lines.setdefault(reason, line)

    def lines(self) -> list[str]:
        return [
            f"{count:,} from line {self.first_lines[reason]:,} on: {reason}"
            for reason, count in self.counts.most_common()
        ]


class Trace(NamedTuple):
    jobs: list[PastJob]
    """In the order of their submission."""
    left_out: Tally
