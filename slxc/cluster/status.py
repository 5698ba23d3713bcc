"""How clusters are doing, as `status` and `ls` report it."""

from dataclasses import dataclass

from slxc.backends import Backend, ClusterState
from slxc.cluster.cluster import Cluster
from slxc.cluster.daemons import PLUGINS_COMMAND
from slxc.cluster.doctor import unenforced
from slxc.cluster.fault_log import in_force
from slxc.cluster.node import Node
from slxc.cluster.node_states import SlurmState, slurm_states
from slxc.cluster.record import nodes_of
from slxc.parallel import in_parallel
from slxc.spec import ANY_RELEASE, CONTROLLER, ClusterSpec
from slxc.spec.hostlist import fold
from slxc.spec.hosts import LOCAL
from slxc.waiting import NotYet

# A command in each of a large cluster's nodes would take many seconds. `up` has compared them all.
_MOST_ASKED = 20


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


def summary_of(backend: Backend, state: ClusterState) -> Summary:
    names = list(state.nodes if state.is_from_newer_release else nodes_of(state))
    running = [state.nodes.get(name) == "running" for name in names]
    overall = "stopped" if not any(running) else "running" if all(running) else "partial"
    return Summary(state.name, backend.name, overall, len(set(names) - {CONTROLLER}))


def status_of(backend: Backend, state: ClusterState) -> Status:
    names, facts = nodes_of(state), backend.host_facts()
    warnings = unenforced(facts) + [str(each) for each in state.silent_hosts]
    in_slurm: dict[str, SlurmState] = {}
    if state.nodes.get(CONTROLLER) == "running":
        try:
            in_slurm = slurm_states(Node(backend, state.name, CONTROLLER))
        except NotYet as reason:
            warnings.append(f"Slurm does not answer: {str(reason).strip()}")
    running = [name for name in names if state.nodes.get(name) == "running"]
    asked = running if len(running) <= _MOST_ASKED else running[:2]
    warnings += plugin_mismatches([Node(backend, state.name, name) for name in asked])
    nodes = [
        NodeStatus(
            name,
            state.nodes.get(name, "unknown" if state.silent_hosts else "missing"),
            in_slurm[name].state if name in in_slurm else None,
            in_slurm[name].reason if name in in_slurm else "",
            state.hosts.get(name, LOCAL) if name in state.nodes else None,
        )
        for name in names
    ]
    overall = summary_of(backend, state).state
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
    )


def slurm_release(cluster: Cluster, spec: ClusterSpec) -> str:
    if spec.slurm.release != ANY_RELEASE:
        return spec.slurm.release
    return cluster.controller.run(["sinfo", "--version"]).stdout.split()[-1].rpartition(".")[0]


def plugin_mismatches(nodes: list[Node]) -> list[str]:
    """A node without a plugin ignores its options, and would run a container step on the host."""
    lists = in_parallel(lambda node: node._ask(PLUGINS_COMMAND).stdout.split(), nodes)
    loaded = {node.name: plugins for node, plugins in zip(nodes, lists, strict=True)}
    warnings = []
    for plugin in loaded.get(CONTROLLER, []):
        if lacking := [name for name, plugins in loaded.items() if plugin not in plugins]:
            warnings.append(
                f"{plugin} is in the plugstack of ctl and not of {fold(lacking)}. "
                "Steps there will ignore its options."
            )
    return warnings
