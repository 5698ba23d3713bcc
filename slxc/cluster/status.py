"""How clusters are doing, as `status` and `ls` report it."""

from collections.abc import Collection
from dataclasses import dataclass

from slxc.backends import Backend, ClusterState
from slxc.connection.cluster import ClusterConnection
from slxc.connection.crashes import crashes_on, distinct
from slxc.connection.node_states import SlurmState, slurm_states
from slxc.doctor import unenforced
from slxc.layout import script_path
from slxc.parallel import in_parallel
from slxc.services import Role
from slxc.spec import ANY_RELEASE, ClusterSpec
from slxc.spec.hostlist import fold
from slxc.spec.hosts import LOCAL
from slxc.state.faults import in_force
from slxc.state.record import FromNewerRelease, Record, record_in
from slxc.waiting import NotYet

# A command in each of a large cluster's nodes would take many seconds. `up` has compared them all.
_MOST_ASKED = 20
_WITHOUT_SLURMD = {"cloud", "pack"}


@dataclass(frozen=True)
class Summary:
    name: str
    backend: str
    state: str
    """running, stopped, or partial when only some of its nodes run."""
    nodes: int
    """Compute nodes."""


@dataclass(frozen=True)
class NodeStatus:
    name: str
    state: str
    """running, stopped, frozen, new, missing, or unknown while a host does not answer."""
    slurm_state: str | None
    reason: str
    host: str | None
    address: str | None = None
    """On the cluster's network."""
    container: str | None = None
    """The node's own name, or else that of the pack that it shares."""


@dataclass(frozen=True)
class FaultStatus:
    id: int
    kind: str
    nodes: list[str]
    description: str


@dataclass(frozen=True)
class Status:
    name: str
    backend: str
    state: str
    cgroup_version: int
    privileged: bool
    warnings: list[str]
    nodes: list[NodeStatus]
    faults: list[FaultStatus]
    crashes: list[str]
    """Each different one with its backtrace, and the latest last."""


def summary_of(backend: Backend, state: ClusterState) -> Summary:
    try:
        record = record_in(state)
        names, compute = list(record.nodes), len(record.compute_nodes)
    except FromNewerRelease:
        names, compute = list(state.nodes), max(0, len(state.nodes) - 1)
    running = [state.nodes.get(name) == "running" for name in names]
    overall = "stopped" if not any(running) else "running" if all(running) else "partial"
    return Summary(state.name, backend.name, overall, compute)


def status_of(backend: Backend, state: ClusterState) -> Status:
    cluster = ClusterConnection(backend, state.name, record_in(state))
    names, facts = cluster.nodes, backend.host_facts()
    warnings = unenforced(facts) + [str(each) for each in state.silent_hosts]
    if state.disconnected:
        warnings.append(f"The network has lost {fold(state.disconnected)}. `slxc up` mends that.")
    in_slurm: dict[str, SlurmState] = {}
    controller = cluster.answering_controller()
    if controller is not cluster.controller:
        warnings.append(f"{cluster.controller.name} is down, and {controller.name} takes over.")
    if state.nodes.get(controller.name) == "running" and controller.name not in state.disconnected:
        try:
            in_slurm = slurm_states(controller)
        except NotYet as reason:
            warnings.append(f"Slurm does not answer: {str(reason).strip()}")
    running = [name for name in names if state.nodes.get(name) == "running"]
    asked = running if len(running) <= _MOST_ASKED else running[:2]
    warnings += plugin_mismatches(cluster, asked)
    places, states = cluster.record.numbers.nodes, cluster.states(state)
    nodes = [
        NodeStatus(
            name,
            states.get(name, "unknown" if state.silent_hosts else "missing"),
            in_slurm[name].state if name in in_slurm else None,
            in_slurm[name].reason if name in in_slurm else "",
            state.hosts.get(container, LOCAL) if container in state.nodes else None,
            str(state.subnet[places[container]]) if state.subnet and container in places else None,
            container,
        )
        for container, each in names.items()
        for name in each.slurm_names
    ]
    overall = summary_of(backend, state).state
    if overall == "running" and any(each.state != overall for each in nodes):
        overall = "partial"
    faults = [FaultStatus(each.id, each.kind, each.nodes, str(each)) for each in in_force(state)]
    return Status(
        state.name,
        backend.name,
        overall,
        facts.cgroup_version,
        state.privileged,
        warnings,
        nodes,
        faults,
        distinct(crashes_on(cluster.nodes[name] for name in names if name in state.nodes)),
    )


def nodes_in_words(record: Record) -> str:
    others = set(record.nodes).difference(record.nodes_with(Role.COMPUTE))
    return f"{fold(others)} and {fold(record.compute_nodes)}"


def slurm_release(cluster: ClusterConnection, spec: ClusterSpec) -> str:
    """Each that it has."""
    nodes = {each.slurm.release: name for name, each in reversed(spec.per_node().items())}
    if unknown := nodes.pop(ANY_RELEASE, None):
        nodes[cluster.nodes[unknown].run(["sinfo", "--version"]).stdout.split()[-1][:5]] = unknown
    return " and ".join(sorted(nodes))


def plugin_mismatches(cluster: ClusterConnection, nodes: Collection[str]) -> list[str]:
    """A node without a plugin ignores its options, and would run a container step on the host."""
    command, login = [script_path("list-plugins")], cluster.login.name
    # A configless node has no plugstack while it is powered down, and its pack never has one.
    services = {name: set(cluster.record.nodes[name].services) for name in nodes}
    nodes = [
        n for n in nodes if not ("configless" in services[n] and services[n] & _WITHOUT_SLURMD)
    ]
    lists = in_parallel(lambda name: cluster.nodes[name].ask(command).stdout.split(), nodes)
    loaded = dict(zip(nodes, lists, strict=True))
    warnings = []
    for plugin in loaded.get(login, []):
        if lacking := [name for name, plugins in loaded.items() if plugin not in plugins]:
            warnings.append(
                f"{plugin} is in the plugstack of {login} and not of {fold(lacking)}. "
                "Steps there will ignore its options."
            )
    return warnings
