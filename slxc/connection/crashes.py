"""Reads each node's log of crashes, which slxc/guest/crashes writes."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError, printable
from slxc.layout import LAYOUT
from slxc.parallel import in_parallel

_MOST_EXPLAINED = 3


@dataclass(frozen=True)
class Crash:
    """One of Slurm's programs died of a signal, or a sanitizer found a fault in it."""

    time: datetime
    node: str
    program: str
    pid: int
    step: str | None
    """That of a slurmstepd, such as "7.0"."""
    signal: str | None
    """Such as "SIGSEGV". None for a finding."""
    finding: str | None
    """The sanitizer's text."""
    backtrace: list[str]
    python_stack: list[str]
    """From the innermost call, if a plugin in Python was running."""

    def __str__(self) -> str:
        step = f" of step {self.step}" if self.step else ""
        what = f"died of {self.signal}" if self.signal else "has a finding:"
        lines = [*(self.finding or "").splitlines(), *self.backtrace]
        lines += ["In Python:", *self.python_stack] if self.python_stack else []
        heading = f"{self.time:%T} {self.program}[{self.pid}]{step} on {self.node} {what}"
        return printable("\n  ".join([heading, *lines]))


def crashes_on(nodes: Iterable[NodeConnection], since: float = 0) -> list[Crash]:
    """The oldest first. The nodes need not run."""

    def read(node: NodeConnection) -> list[Crash]:
        found = []
        with suppress(SlxcError):  # it is gone
            for line in node.read_all([LAYOUT.crashes]).get(LAYOUT.crashes, b"").splitlines():
                # Any user may write there.
                with suppress(ValueError, TypeError, LookupError, AttributeError):
                    found.append(_crash(node.name, json.loads(line)))
        return [each for each in found if each.time.timestamp() >= since]

    found = (each for of_node in in_parallel(read, nodes) for each in of_node)
    return sorted(found, key=lambda each: each.time)


def distinct(crashes: Iterable[Crash]) -> list[str]:
    """Each as text. A fault that came again is shown once, with its latest time."""
    alike: dict[object, list[Crash]] = {}
    for each in crashes:
        finding = re.sub(r"0x\w+|\bT\d+", "", each.finding or "")
        key = each.program, each.signal, finding, *each.backtrace, *each.python_stack
        alike[key] = [*alike.pop(key, []), each]
    return [str(run[-1]) + f"\n  ({len(run)} times)" * (len(run) > 1) for run in alike.values()]


def explanation(nodes: Iterable[NodeConnection], since: float) -> str:
    """The latest few, or nothing."""
    return "\n".join(distinct(crashes_on(nodes, since))[-_MOST_EXPLAINED:])


def _crash(node: str, fields: dict[str, Any]) -> Crash:
    return Crash(time=datetime.fromtimestamp(fields.pop("time"), UTC), node=node, **fields)
