"""Breaking a cluster on purpose."""

from collections.abc import Iterable
from typing import Self

from slxc import faults
from slxc.cluster.node import Node
from slxc.connection import ClusterConnection
from slxc.errors import SlxcError, suggest
from slxc.state.faults import FaultRecord, Kind, in_force

Nodes = str | Node | Iterable[str | Node]
"""A hostlist, a node, or several of either."""
_SCRATCH = ("/local", "/tmp")


class Fault:
    """It is in force until `undo`, or until its `with` block ends."""

    def __init__(self, cluster: ClusterConnection, record: FaultRecord) -> None:
        self._cluster, self._record = cluster, record
        self.id = record.id
        self.kind: str = record.kind
        self.nodes = tuple(record.nodes)

    def __str__(self) -> str:
        return str(self._record)

    def __repr__(self) -> str:
        return f"<Fault {self.id}: {self}>"

    def undo(self) -> None:
        """Returns once Slurm has the nodes back."""
        faults.undo(self._cluster, [self.id])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.undo()


class Faults:
    """`cluster.faults`. Each method returns with the fault in force, before Slurm has noticed."""

    def __init__(self, cluster: ClusterConnection) -> None:
        self._cluster = cluster

    @property
    def active(self) -> list[Fault]:
        return [Fault(self._cluster, each) for each in in_force(self._cluster.state())]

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
        known = {self._cluster.node(name).daemons[daemon].name for name in names}
        return self._inject("stop-daemon", names, known)

    def cut(self, nodes: Nodes, others: Nodes | None = None) -> Fault:
        """Drop all packets between two groups. The second is by default all the rest."""
        names = self._names(nodes)
        rest = [name for name in self._cluster.nodes if name not in names]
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

    def fail_resume(self, nodes: Nodes) -> Fault:
        """Cloud nodes stay off when Slurm asks for them, until its ResumeTimeout."""
        names = self._names(nodes)
        for name in names:
            if "power" not in self._cluster.nodes[name].daemons.names:
                raise SlxcError(
                    f"{name} is not a cloud node", cure="Add cloud = true to its [[nodes]]."
                )
        return self._inject("fail-resume", names)

    def undo(self) -> None:
        """Undo all that are in force."""
        faults.undo(self._cluster)

    def _inject(self, kind: Kind, nodes: Nodes, targets: Iterable[str] = ()) -> Fault:
        return Fault(self._cluster, faults.inject(self._cluster, kind, self._names(nodes), targets))

    def _names(self, nodes: Nodes) -> list[str]:
        from slxc.spec.hostlist import expand  # slow to import

        names: list[str] = []
        for each in [nodes] if isinstance(nodes, str | Node) else nodes:
            try:
                names += [each.name] if isinstance(each, Node) else expand(each)
            except ValueError as error:
                raise SlxcError(f"{error}.") from None
        return [self._cluster.node(name).name for name in dict.fromkeys(names or [""])]
