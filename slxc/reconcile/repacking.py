"""What becomes of nodes that share a container, before a change or after it."""

from typing import NamedTuple

from slxc.services import Role
from slxc.state.record import Record


class Repacking(NamedTuple):
    added: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    moved: tuple[str, ...] = ()
    """To another container."""
    renumbered: tuple[str, ...] = ()
    """These stay in theirs, and get another port."""

    @property
    def leaving(self) -> tuple[str, ...]:
        """No job outlives what happens to these."""
        return (*self.removed, *self.moved, *self.renumbered)

    @property
    def arriving(self) -> tuple[str, ...]:
        return (*self.added, *self.moved, *self.renumbered)


class _Place(NamedTuple):
    container: str
    number: int


def repacking(old: Record, new: Record) -> Repacking:
    before, now = _places(old), _places(new)
    changed = [name for name in now if before.get(name, now[name]) != now[name]]
    return Repacking(
        added=tuple(n for n in now if n not in before and now[n].container != n),
        removed=tuple(n for n in before if n not in now and before[n].container != n),
        moved=tuple(n for n in changed if before[n].container != now[n].container),
        renumbered=tuple(n for n in changed if before[n].container == now[n].container),
    )


def _places(record: Record) -> dict[str, _Place]:
    return {
        name: _Place(container, number)
        for container in record.nodes_with(Role.COMPUTE)
        for number, name in enumerate(record.nodes_in([container]))
    }
