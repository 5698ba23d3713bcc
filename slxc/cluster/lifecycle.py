"""up and down."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from slxc.backends import Backend, ClusterState, NameTaken
from slxc.backends.protocol import FORMAT
from slxc.cache import locked
from slxc.cluster import access, engines
from slxc.cluster.blueprint import Blueprint
from slxc.cluster.cluster import Cluster
from slxc.cluster.doctor import add_diagnosis
from slxc.cluster.node import Node
from slxc.cluster.placement import backend_for, refuse_impossible_moves
from slxc.cluster.readiness import NotReady, wait_until_ready
from slxc.cluster.reconcile import Plan, carry_out, losses_of, plan_for
from slxc.cluster.reconcile.plan import started_nodes
from slxc.cluster.record import nodes_in
from slxc.cluster.recording import record_of, refuse_impossible_changes
from slxc.cluster.room import refuse_if_too_large
from slxc.cluster.turns import turn
from slxc.errors import SlxcError
from slxc.gpus import hardware_of
from slxc.progress import Progress
from slxc.spec import ClusterSpec, checked, cluster_name, is_offline, load_spec
from slxc.spec.hostlist import fold

Consent = Callable[[list[str], list[str]], None]
"""Hears what is about to be done to a cluster and what that destroys, and may raise."""


class WouldDestroy(SlxcError):
    def __init__(self, cluster: str, losses: list[str], cure: str) -> None:
        brief = f"nothing was changed, since that would cost {cluster}:"
        super().__init__(brief, details="\n".join(losses), cure=cure)


def up(spec: ClusterSpec | None = None, *, keep: bool = False, yes: bool = False) -> Cluster:
    """Create a cluster, or bring it in line with the spec, and return once a job has run on it.

    A new cluster that fails to start is removed, unless `keep` is true or only that job failed.
    A change that would end a job or destroy a file needs `yes`.
    """
    wanted = checked(spec) if spec else load_spec()

    def consent(_: list[str], losses: list[str]) -> None:
        if losses and not yes:
            raise WouldDestroy(wanted.name, losses, "Pass yes=True to go ahead.")

    return bring_up(backend_for(wanted), wanted, Progress(), consent, keep=keep)


def bring_up(
    backend: Backend,
    spec: ClusterSpec,
    progress: Progress,
    consent: Consent | None = None,
    *,
    keep: bool,
) -> Cluster:
    with turn(spec.name, progress) as follows_a_kill:
        try:
            return _converge(backend, spec, progress, consent, keep=keep)
        except SlxcError as error:
            if not follows_a_kill or isinstance(error, NotReady | WouldDestroy):
                raise
        return _converge(backend, spec, progress, consent, keep=keep)


def _converge(
    backend: Backend, spec: ClusterSpec, progress: Progress, consent: Consent | None, *, keep: bool
) -> Cluster:
    spec, found, record = _look(backend, spec)
    cluster = Cluster(backend, spec.name, nodes_in(record), is_new=not found)
    plan = _plan(cluster, spec, found, record) if found and found.subnet else None
    if plan and consent:
        consent(list(plan.describe()), losses_of(plan))
    try:
        plan = plan or _plan(cluster, spec, _begun(backend, spec, found, record), record)
        carry_out(plan, progress)
        wait_until_ready(cluster, spec, progress)
    except BaseException as error:
        try:
            if isinstance(error, SlxcError):
                add_diagnosis(error, backend, spec)
        finally:
            if not (found or keep or isinstance(error, NotReady | NameTaken)):
                progress.step("Removing the unfinished cluster")
                with suppress(SlxcError):  # the first error says more
                    cluster._remove()
        raise
    return cluster


def rehearse(backend: Backend, spec: ClusterSpec) -> tuple[list[str], list[str]]:
    """What `up` would do, and what that would destroy."""
    with locked(f"cluster-{spec.name}", Progress()):
        spec, found, record = _look(backend, spec)
        if not (found and found.subnet):
            return [f"create {spec.name}, with ctl and {fold(spec.compute_nodes)}"], []
        plan = _plan(Cluster(backend, spec.name, nodes_in(record)), spec, found, record)
        return list(plan.describe()), losses_of(plan)


def _look(backend: Backend, spec: ClusterSpec) -> tuple[ClusterSpec, ClusterState | None, str]:
    """The spec as it will be used, the cluster as it is, and the record that it should have."""
    if is_offline():
        spec = spec.model_copy(update={"internet": False})
    hardware_of(spec)  # which refuses a GPU that the host lacks
    clusters = backend.clusters()
    found = clusters.get(spec.name)
    if not found or len(found.nodes) < len(spec.hostnames):
        refuse_if_too_large(spec, backend.host_facts(), clusters)
    record = record_of(spec, found.record if found and not found.is_from_newer_release else "")
    if found:
        refuse_impossible_changes(found, record)
        refuse_impossible_moves(spec, found)
    else:
        engines.refuse_namesake(spec.name, backend.name)
    return spec, found, record


def _begun(
    backend: Backend, spec: ClusterSpec, remains: ClusterState | None, record: str
) -> ClusterState:
    """A cluster begins with its network."""
    subnet = backend.create_network(
        spec.name, record, internet=spec.internet, reaches_host=bool(spec.host)
    )
    empty = ClusterState(spec.name, FORMAT, subnet, record, {})
    return replace(remains, subnet=subnet, format=FORMAT) if remains and remains.record else empty


def _plan(cluster: Cluster, spec: ClusterSpec, state: ClusterState, record: str) -> Plan:
    assert state.subnet
    backend, started = cluster._backend, started_nodes(state)
    keeper = Node(backend, cluster.name, started[0]) if started else None
    return plan_for(cluster, state, record, Blueprint(backend, spec, record, state.subnet, keeper))


def down(name: str | None = None) -> bool:
    """Remove everything that a cluster owns, whatever its state. False if there was nothing."""
    name = cluster_name(name)
    with turn(name, Progress()):
        if found := engines.Survey().look_for(name):
            found[0].remove(name)
        access.forget(name)
    return found is not None
