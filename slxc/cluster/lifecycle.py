"""up, restore and down."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from slxc import reconcile
from slxc.backends import Backend, NameTaken, subnets
from slxc.cluster import access, calls, power, restoring, swapping
from slxc.cluster.cluster import Cluster
from slxc.cluster.going_back import UpgradeFailed, apply_or_go_back
from slxc.cluster.host_warnings import host_warnings
from slxc.cluster.planning import Planner
from slxc.cluster.status import nodes_in_words
from slxc.connection import engines
from slxc.connection.crashes import explanation
from slxc.connection.daemons import Refused
from slxc.connection.lock import changing, cluster_lock
from slxc.doctor import add_diagnosis
from slxc.errors import SlxcError
from slxc.progress import Progress
from slxc.reconcile.observing import former_subnet
from slxc.reconcile.readiness import NotReady, wait_until_ready
from slxc.snapshots import store
from slxc.snapshots.store import Snapshot
from slxc.spec import ClusterSpec, checked, cluster_name, load_spec
from slxc.spec.basics import chosen_name

Consent = Callable[[list[str], list[str]], None]
"""Hears what is about to be done to a cluster and what that destroys, and may raise."""


class WouldDestroy(SlxcError):
    def __init__(self, cluster: str, losses: list[str], cure: str) -> None:
        brief = f"nothing was changed, since that would cost {cluster}:"
        super().__init__(brief, details="\n".join(losses), cure=cure)


class Rehearsal(NamedTuple):
    steps: list[str]
    losses: list[str]
    warnings: list[str]


def up(spec: ClusterSpec | None = None, *, keep: bool = False, yes: bool = False) -> Cluster:
    """Create a cluster, or bring it in line with the spec, and return once a job has run on it.

    A new cluster that fails to start is removed, unless `keep` is true or only that job failed.
    A change that would end a job or destroy a file needs `yes`.
    """
    wanted = checked(spec) if spec else load_spec()

    def consent(_: list[str], losses: list[str]) -> None:
        if losses and not yes:
            raise WouldDestroy(wanted.name, losses, "Pass yes=True to go ahead.")

    return bring_up(engines.backend_for(wanted), wanted, Progress(), consent, keep=keep)


def bring_up(
    backend: Backend,
    spec: ClusterSpec,
    progress: Progress,
    consent: Consent | None = None,
    *,
    keep: bool,
) -> Cluster:
    swapping.undo_unfinished(spec.name, progress)
    with changing(spec.name, progress) as follows_a_kill:
        try:
            return _converge(Planner.of(backend, spec), progress, consent, keep=keep)
        except SlxcError as error:
            if not follows_a_kill or isinstance(error, NotReady | WouldDestroy | UpgradeFailed):
                raise
        return _converge(Planner.of(backend, spec), progress, consent, keep=keep)


def rehearse(backend: Backend, spec: ClusterSpec) -> Rehearsal:
    """What `up` would do."""
    with cluster_lock(spec.name, Progress()):
        planner = Planner.of(backend, spec)
        if not (found := planner.found):
            nodes = nodes_in_words(planner.cluster.record)
            return Rehearsal([f"create {spec.name}, with {nodes}"], [], [])
        subnet = (
            found.subnet or former_subnet(planner.cluster, found) or next(subnets.candidates(None))
        )
        actions, _ = planner.plan(replace(found, subnet=subnet), Progress())
    network = [] if found.subnet else ["create the network"]
    steps = [*network, *reconcile.steps_of(actions)]
    return Rehearsal(steps, reconcile.losses_of(actions), reconcile.warnings_of(actions))


def restore(
    source: str | os.PathLike[str] | Snapshot,
    name: str | None = None,
    *,
    backend: str | None = None,
    without_access: bool = False,
    yes: bool = False,
) -> Cluster:
    """Make a cluster from a snapshot, its label or a file. The name defaults to the snapshot's.

    It needs `yes` to replace a cluster, and for what a file asks of this machine.
    """
    replaces = False

    def consent(question: restoring.Question) -> None:
        nonlocal replaces
        replaces = question.replaces
        if not yes:
            raise question.refusal("Pass yes=True to go ahead.")

    found, name = store.find(source), chosen_name(name)
    cluster = restoring.restore(
        found, name, consent, Progress(), backend=backend, without_access=without_access
    )
    return Cluster(cluster, is_new=not replaces)


def down(name: str | None = None) -> bool:
    """Remove everything that a cluster owns, whatever its state. False if there was nothing."""
    return take_down(cluster_name(name), Progress())


def take_down(name: str, progress: Progress) -> bool:
    with changing(name, progress):
        if found := engines.Survey().look_for(name):
            power.remove(found[0], name, progress)
        else:
            access.forget(name)
    return found is not None


def _converge(
    planner: Planner, progress: Progress, consent: Consent | None, *, keep: bool
) -> Cluster:
    cluster, spec, is_new = planner.cluster, planner.spec, not planner.found
    power.warn_if_gone_since_stop(cluster.name, progress, is_gone=is_new)
    cluster.make_stand_ins()
    if is_new:
        calls.forget(cluster.name)
    else:
        actions, work = planner.plan(planner.with_network(), progress)
        for warning in reconcile.warnings_of(actions):
            progress.warn(warning)
        if consent:
            consent(reconcile.steps_of(actions), reconcile.losses_of(actions))
    try:
        if is_new:
            actions, work = planner.plan(planner.with_network(), progress)
        apply_or_go_back(actions, work, planner, keep=keep)
        wait_until_ready(cluster, spec, progress)
    except BaseException as error:
        try:
            if is_new and isinstance(error, Refused):
                error.details += f"\n{explanation(cluster.nodes.values(), 0)}".rstrip()
            if isinstance(error, SlxcError):
                add_diagnosis(error, cluster.backend, spec)
        finally:
            if is_new and not (keep or isinstance(error, NotReady | NameTaken)):
                progress.step("Removing the unfinished cluster")
                with suppress(SlxcError):  # the first error says more
                    power.remove(cluster.backend, cluster.name, Progress())
        raise
    for warning in host_warnings(cluster, spec):
        progress.warn(warning)
    return Cluster(cluster, is_new=is_new)
