"""Breaking a cluster on purpose."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import Self

from slxc import faults
from slxc.cluster.gpu import gpus_of
from slxc.cluster.node import Node
from slxc.connection import ClusterConnection
from slxc.connection.accounting import require_accounting, wait_for_accounting
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel
from slxc.services import Role
from slxc.spec.basics import COMMANDS
from slxc.state.faults import GPU_FAULTS, FaultRecord, Kind, in_force

Nodes = str | Node | Iterable[str | Node]
"""A hostlist, a node, or several of either."""
_SCRATCH = ("/local", "/tmp")
_ERRORS = ("unreachable", "timeout")
_WAIT_FOR_THEIR_JOB = ("srun", "salloc", "sattach")
_HALTED_MICROCONTROLLER = 62
_NO_GPUS = "Give its [[nodes]] simulated `gpus`, with their driver."
_MOST_TIMES, _MOST_SECONDS = 1000, 86400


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

    def pause_daemon(self, nodes: Nodes, daemon: str) -> Fault:
        """The daemon keeps its socket, and does not answer."""
        names = self._names(nodes)
        known = {self._cluster.node(name).daemons[daemon].name for name in names}
        return self._inject("pause-daemon", names, known)

    def cut(self, nodes: Nodes, others: Nodes | None = None) -> Fault:
        """Drop all packets between two groups. The second is by default all the rest."""
        names = self._names(nodes)
        rest = [name for name in self._cluster.nodes if name not in names]
        beyond = rest if others is None else self._names(others)
        if not set(beyond).isdisjoint(names) or not rest:
            raise SlxcError(
                "a node cannot be cut off from itself", cure="Name two distinct groups."
            )
        return self._inject("cut", names, beyond)

    def fill_disk(self, nodes: Nodes, folder: str = "/local") -> Fault:
        """Leave no space in /local or /tmp. What is there can still be read."""
        if (folder := folder.rstrip("/")) not in _SCRATCH:
            raise SlxcError(f"{folder!r} is not a scratch disk", cure=suggest(folder, _SCRATCH))
        return self._inject(
            "fill-disk", self._cluster.record.nodes_in(self._names(nodes)), [folder]
        )

    def fail_resume(self, nodes: Nodes) -> Fault:
        """Cloud nodes stay off when Slurm asks for them, until its ResumeTimeout."""
        names = self._names(nodes)
        for name in names:
            if "power" not in self._cluster.node(name).daemons.names:
                raise SlxcError(
                    f"{name} is not a cloud node", cure="Add cloud = true to its [[nodes]]."
                )
        return self._inject("fail-resume", names)

    def gpu(self, nodes: Nodes, index: int, kind: str, *, xid: int | None = None) -> Fault:
        """A simulated GPU fails as "lost", "xid", "ecc", "hot", "hang" or "mismatch"."""
        if kind not in GPU_FAULTS:
            raise SlxcError(f"a GPU has no fault {kind!r}", cure=suggest(str(kind), GPU_FAULTS))
        if xid is not None and not (kind == "xid" and isinstance(xid, int) and 0 < xid < 1000):
            cure = 'Give a number from 1 to 999, and only with the kind "xid".'
            raise SlxcError(f"the fault {kind} cannot have the Xid {xid!r}", cure=cure)
        names = self._cluster.record.nodes_in(self._names(nodes))
        for name, gpus in zip(
            names, in_parallel(gpus_of, map(self._cluster.node, names)), strict=True
        ):
            if not isinstance(index, int) or index not in range(len(gpus)):
                cure = f"Give an index from 0 to {len(gpus) - 1}." if gpus else _NO_GPUS
                raise SlxcError(f"{name} has no simulated GPU {index!r}", cure=cure)
        return self._inject("gpu", names, [kind], index=index, xid=xid or _HALTED_MICROCONTROLLER)

    def lose_reply(self, command: str, times: int | None = 1) -> Fault:
        """The command's request takes effect, and the command times out. None is every time."""
        if command in _WAIT_FOR_THEIR_JOB:
            raise SlxcError(
                f"{command} cannot lose its reply, since its job needs it to go on",
                cure=f'Use fail_command("{command}", error="timeout").',
            )
        return self._of_command("lose-reply", command, times)

    def fail_command(
        self, command: str, times: int | None = 1, error: str = "unreachable"
    ) -> Fault:
        """The request has no effect. `error` is "unreachable", "timeout", or a refusal's text."""
        near = get_close_matches(error.lower(), _ERRORS, n=1, cutoff=0.8)
        if not error or (near and error not in _ERRORS):
            raise SlxcError(f"{error!r} is not an error", cure=suggest(error, _ERRORS))
        return self._of_command("fail-command", command, times, error=error)

    def delay_command(self, command: str, seconds: float, times: int | None = None) -> Fault:
        """The command takes that much longer, and then succeeds."""
        return self._of_command("delay-command", command, times, seconds=_checked(seconds))

    def delay_accounting(self) -> Fault:
        """sacct answers, and knows nothing of what happens from now until `undo`."""
        require_accounting(self._cluster)
        if joined := self._cluster.record.joined_cluster:
            brief = f"{self._cluster.name} uses the database of {joined}"
            raise SlxcError(brief, cure=f"Delay the accounting of {joined}.")
        wait_for_accounting(self._cluster)
        return self._inject("delay-accounting", self._cluster.record.nodes_with(Role.DATABASE))

    def delay_files(self, folder: str | os.PathLike[str], seconds: float) -> Fault:
        """What a job writes in that folder reaches other nodes and this machine so much later."""
        path, record = Path(os.path.abspath(folder)), self._cluster.record
        if any(map(path.resolve().is_relative_to, record.host_folders)):
            path = path.resolve()
        mounts = [each.get("target") for each in record.settings.get("mounts", ())]
        shared = ["/home", "/shared", *map(str, record.host_folders), *filter(None, mounts)]
        if not any(map(path.is_relative_to, shared)):
            raise SlxcError(
                f"nodes do not share {path}", cure=f"Name a folder in one of: {', '.join(shared)}."
            )
        for each in in_force(self._cluster.state()):
            other = Path(each.targets[0]) if each.kind == "delay-files" else None
            if other and (path.is_relative_to(other) or other.is_relative_to(path)):
                raise SlxcError(f"{other} is delayed already", cure=f"Undo fault {each.id} first.")
        nodes = record.nodes_with(Role.COMPUTE)
        return self._inject("delay-files", nodes, [str(path)], seconds=_checked(seconds))

    def undo(self) -> None:
        """Undo all that are in force."""
        faults.undo(self._cluster)

    def _of_command(self, kind: Kind, command: str, times: int | None, **options: object) -> Fault:
        if command not in COMMANDS:
            raise SlxcError(
                f"{command!r} is not a command of Slurm", cure=suggest(command, COMMANDS)
            )
        if times is not None and not (isinstance(times, int) and 1 <= times <= _MOST_TIMES):
            cure = f"Give a whole number from 1 to {_MOST_TIMES}."
            raise SlxcError(f"a fault cannot happen {times!r} times", cure=cure)
        if command == "sacct":
            require_accounting(self._cluster)
        return self._inject(kind, list(self._cluster.nodes), [command], times=times, **options)

    def _inject(
        self, kind: Kind, nodes: Nodes, targets: Iterable[str] = (), **options: object
    ) -> Fault:
        record = faults.inject(self._cluster, kind, self._names(nodes), targets, **options)
        return Fault(self._cluster, record)

    def _names(self, nodes: Nodes) -> list[str]:
        from slxc.spec.hostlist import expand  # slow to import

        names: list[str] = []
        for each in [nodes] if isinstance(nodes, str | Node) else nodes:
            try:
                names += [each.name] if isinstance(each, Node) else expand(each)
            except ValueError as error:
                raise SlxcError(f"{error}.") from None
        return [self._cluster.node(name).name for name in dict.fromkeys(names or [""])]


def _checked(seconds: float) -> float:
    if not (isinstance(seconds, int | float) and 0 < seconds <= _MOST_SECONDS):
        cure = f"Give a number of seconds above 0 and up to {_MOST_SECONDS}."
        raise SlxcError(f"{seconds!r} is not a delay", cure=cure)
    return seconds
