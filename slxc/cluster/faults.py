"""Breaking a cluster on purpose."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Self

from slxc.backends import Backend, ClusterState
from slxc.cluster import fault_log
from slxc.cluster.fault_effects import Effects
from slxc.cluster.fault_log import Entry, Kind
from slxc.cluster.node import Node
from slxc.cluster.record import refuse_if_of_first_format
from slxc.cluster.turns import turn
from slxc.errors import SlxcError, suggest
from slxc.progress import Progress

Nodes = str | Node | Iterable[str | Node]
"""A hostlist, a node, or several of either."""
_SCRATCH = ("/local", "/tmp")


class Fault:
    """It is in force until `undo`, or until its `with` block ends."""

    def __init__(self, faults: "Faults", entry: Entry) -> None:
        self._faults, self._entry = faults, entry
        self.id = entry.id
        self.kind: str = entry.kind
        self.nodes = tuple(entry.nodes)

    def __str__(self) -> str:
        return str(self._entry)

    def __repr__(self) -> str:
        return f"<Fault {self.id}: {self}>"

    def undo(self) -> None:
        """Returns once Slurm has the nodes back."""
        self._faults._undo([self.id])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


class Faults:
    """`cluster.faults`. Each method returns with the fault in force, before Slurm has noticed."""

    def __init__(
        self,
        backend: Backend,
        cluster: str,
        nodes: Mapping[str, Node],
        state: Callable[[], ClusterState],
    ) -> None:
        self._backend, self._cluster, self._nodes, self._state = backend, cluster, nodes, state

    @property
    def active(self) -> list[Fault]:
        return [Fault(self, each) for each in fault_log.in_force(self._state())]

    def kill(self, nodes: Nodes) -> Fault:
        """Pull the plug. Disks are kept."""
        return self._inject("kill", nodes)

    def freeze(self, nodes: Nodes) -> Fault:
        """Suspend every process. Connections stay open, and nothing answers."""
        return self._inject("freeze", nodes)

    def reboot(self, nodes: Nodes) -> Fault:
        """Pull the plug and start again. It is over when this returns."""
        fault = self._inject("reboot", nodes)
        fault.undo()
        return fault

    def stop_daemon(self, nodes: Nodes, daemon: str) -> Fault:
        names = self._names(nodes)
        for name in names:
            self._nodes[name]._known(daemon)
        return self._inject("stop-daemon", names, [daemon])

    def cut(self, nodes: Nodes, others: Nodes | None = None) -> Fault:
        """Drop all packets between two groups. The second is by default all the rest."""
        names = self._names(nodes)
        rest = [name for name in self._nodes if name not in names]
        if set(beyond := rest if others is None else self._names(others)) - set(rest) or not rest:
            raise SlxcError(
                "a node cannot be cut off from itself", cure="Name two distinct groups."
            )
        return self._inject("cut", names, beyond)

    def fill_disk(self, nodes: Nodes, folder: str = "/local") -> Fault:
        """Leave no space in /local or /tmp. What is there can still be read."""
        if (folder := folder.rstrip("/")) not in _SCRATCH:
            raise SlxcError(f"{folder!r} is not a scratch disk", cure=suggest(folder, _SCRATCH))
        return self._inject("fill-disk", nodes, [folder])

    def undo(self) -> None:
        """Undo all that are in force."""
        self._undo(None)

    def _inject(self, kind: Kind, nodes: Nodes, targets: Iterable[str] = ()) -> Fault:
        names = self._names(nodes)
        with turn(self._cluster, Progress()):
            state = self._state()
            if kind in ("cut", "fill-disk"):
                refuse_if_of_first_format(state, f"take the fault {kind}")
            history, in_force = fault_log.history_of(state), fault_log.in_force(state)
            number = 1 + max((each.id for each in history), default=0)
            entry = Entry(number, kind, names, list(targets), time.time())
            # First, so that a killed slxc leaves no fault that cannot be undone.
            fault_log.save(self._backend, self._cluster, [*history, entry])
            try:
                Effects(self._nodes, state.nodes, [*in_force, entry]).impose(entry)
            except SlxcError:
                with suppress(SlxcError):  # the first error says more
                    Effects(self._nodes, self._state().nodes, in_force).lift([entry])
                    fault_log.save(self._backend, self._cluster, history)
                raise
        return Fault(self, entry)

    def _undo(self, ids: Collection[int] | None) -> None:
        with turn(self._cluster, Progress()):
            self._lift(ids, revive=True)

    def _lift(self, ids: Collection[int] | None = None, *, revive: bool = False) -> None:
        """For a caller whose turn it is."""
        state = self._state()
        in_force = fault_log.in_force(state)
        if lifted := [each for each in in_force if ids is None or each.id in ids]:
            left, now = [each for each in in_force if each not in lifted], time.time()
            effects = Effects(self._nodes, state.nodes, left)
            effects.lift(lifted, revive=revive)
            history = [
                replace(each, ended=now) if each in lifted else each
                for each in fault_log.history_of(state)
            ]
            fault_log.save(self._backend, self._cluster, history)
            if revive:
                effects.wait_for_slurm(lifted)

    def _names(self, nodes: Nodes) -> list[str]:
        from slxc.spec.hostlist import expand  # slow to import

        names: list[str] = []
        for each in [nodes] if isinstance(nodes, str | Node) else nodes:
            try:
                names += [each.name] if isinstance(each, Node) else expand(each)
            except ValueError as error:
                raise SlxcError(f"{error}.") from None
        for name in names or [""]:
            if name not in self._nodes:
                brief = f"{self._cluster} has no node {name!r}"
                raise SlxcError(brief, cure=suggest(name, self._nodes))
        return list(dict.fromkeys(names))
