"""Keeps a cluster's list of faults and its nodes in step."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import replace

from slxc.connection import ClusterConnection
from slxc.connection.lock import changing
from slxc.errors import SlxcError
from slxc.faults.effects import Effects
from slxc.faults.packs import refuse_if_not_for_packs
from slxc.progress import Progress
from slxc.state.faults import FaultRecord, Kind, history_of, in_force, save
from slxc.state.record import refuse_if_of_first_format


def inject(
    cluster: ClusterConnection,
    kind: Kind,
    nodes: list[str],
    targets: Iterable[str] = (),
    **options: object,
) -> FaultRecord:
    with changing(cluster.name, Progress()):
        state = cluster.state()
        if kind in ("cut", "fill-disk"):
            refuse_if_of_first_format(state, f"take the fault {kind}")
        history, others = history_of(state), in_force(state)
        number = 1 + max((each.id for each in history), default=0)
        fault = FaultRecord(number, kind, nodes, list(targets), time.time(), options=options)
        refuse_if_not_for_packs(cluster, fault, others)
        # First, so that a killed slxc leaves no fault that cannot be undone.
        save(cluster.backend, cluster.name, [*history, fault])
        try:
            Effects(cluster, cluster.states(state), [*others, fault]).impose(fault)
        except SlxcError:
            with suppress(SlxcError):  # the first error says more
                Effects(cluster, cluster.states(cluster.state()), others).lift([fault])
                save(cluster.backend, cluster.name, history)
            raise
    return fault


def undo(cluster: ClusterConnection, ids: Collection[int] | None = None) -> None:
    """By default all. It returns once Slurm has the nodes back."""
    with changing(cluster.name, Progress()):
        lift(cluster, ids, revive=True)


def lift(
    cluster: ClusterConnection, ids: Collection[int] | None = None, *, revive: bool = False
) -> None:
    """For a caller that holds the cluster's lock."""
    state = cluster.state()
    if lifted := [each for each in in_force(state) if ids is None or each.id in ids]:
        left, now = [each for each in in_force(state) if each not in lifted], time.time()
        effects = Effects(cluster, cluster.states(state), left)
        effects.lift(lifted, revive=revive)
        history = [
            replace(each, ended=now) if each in lifted else each for each in history_of(state)
        ]
        save(cluster.backend, cluster.name, history)
        if revive:
            effects.wait_for_slurm(lifted)
