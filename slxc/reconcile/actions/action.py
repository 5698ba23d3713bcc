"""What every action is, and what it works with."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from slxc.archive import Entry
from slxc.connection import ClusterConnection
from slxc.progress import Progress
from slxc.reconcile.wanted import Wanted
from slxc.sandbox.acceptance import Change
from slxc.sandbox.reloading import SoftwareOn
from slxc.spec.hostlist import fold

_MOST_NAMED = 4


@dataclass
class Work:
    cluster: ClusterConnection
    wanted: Wanted
    software_on: SoftwareOn
    progress: Progress
    built: dict[str, tuple[str, list[Entry]]] = field(default_factory=dict)
    """The image and the software of each new node, once they are built."""

    @cached_property
    def change(self) -> Change:
        return Change(self.cluster, self.progress)


@dataclass(frozen=True)
class Action(ABC):
    @property
    def has_work(self) -> bool:
        """One that has fields has none while all of them are empty."""
        return not fields(self) or any(getattr(self, each.name) for each in fields(self))

    def steps(self) -> Iterable[str]:
        """What it does, as far as users would ask."""
        return ()

    def losses(self) -> Iterable[str]:
        """What it destroys. `up` asks about these."""
        return ()

    def warnings(self) -> Iterable[str]:
        """What it finds destroyed already."""
        return ()

    @abstractmethod
    def apply(self, work: Work) -> None: ...


def apply(actions: Iterable[Action], work: Work) -> None:
    for action in actions:
        action.apply(work)


def steps_of(actions: Iterable[Action]) -> list[str]:
    return [line for action in actions for line in action.steps()]


def losses_of(actions: Iterable[Action]) -> list[str]:
    return [line for action in actions for line in action.losses()]


def warnings_of(actions: Iterable[Action]) -> list[str]:
    return [line for action in actions for line in action.warnings()]


def on_nodes(texts: Iterable[tuple[str, str]]) -> Iterator[str]:
    """From pairs of a text and a node, one line for each text that is not empty."""
    nodes: dict[str, list[str]] = {}
    for text, node in texts:
        nodes.setdefault(text, []).append(node)
    return (f"{text} on {fold(names)}" for text, names in nodes.items() if text)


def some_of(words: Sequence[str]) -> str:
    more = f" and {len(words) - _MOST_NAMED} more" if len(words) > _MOST_NAMED else ""
    return ", ".join(words[:_MOST_NAMED]) + more
