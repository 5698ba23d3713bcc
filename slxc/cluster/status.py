"""How clusters are doing, as `status` and `ls` report it."""

from dataclasses import dataclass

from slxc.backends import Backend, ClusterState, HostFacts
from slxc.cluster.cluster import Cluster
from slxc.cluster.daemons import PLUGINS_COMMAND
from slxc.cluster.node import Node
from slxc.cluster.readiness import SlurmState, slurm_states
from slxc.cluster.record import hostnames_of
from slxc.parallel import in_parallel
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import fold
from slxc.waiting import NotYet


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
    """running, stopped, new or missing."""
    slurm_state: str | None
    reason: str


@dataclass(frozen=True)
class Status:
    name: str
    backend: str
    state: str
    cgroup_version: int
    warnings: list[str]
    nodes: list[NodeStatus]


def summary_of(state: ClusterState) -> Summary:
    names = list(state.nodes) if state.is_from_newer_release else hostnames_of(state)
    running = [state.nodes.get(name) == "running" for name in names]
    overall = "stopped" if not any(running) else "running" if all(running) else "partial"
    return Summary(state.name, "docker", overall, len(set(names) - {CONTROLLER}))


def status_of(backend: Backend, state: ClusterState) -> Status:
    names, facts = hostnames_of(state), backend.host_facts()
    warnings = unenforced(facts)
    in_slurm: dict[str, SlurmState] = {}
    if state.nodes.get(CONTROLLER) == "running":
        try:
            in_slurm = slurm_states(Cluster(backend, state.name, names))
        except NotYet as reason:
            warnings.append(f"Slurm does not answer: {str(reason).strip()}")
    running = [name for name in names if state.nodes.get(name) == "running"]
    warnings += plugin_mismatches([Node(backend, state.name, name) for name in running])
    nodes = [
        NodeStatus(
            name,
            state.nodes.get(name, "missing"),
            in_slurm[name].state if name in in_slurm else None,
            in_slurm[name].reason if name in in_slurm else "",
        )
        for name in names
    ]
    summary = summary_of(state)
    return Status(state.name, summary.backend, summary.state, facts.cgroup_version, warnings, nodes)


def plugin_mismatches(nodes: list[Node]) -> list[str]:
    """A node without a plugin ignores its options, and would run a container step on the host."""
    lists = in_parallel(lambda node: node.run(PLUGINS_COMMAND, check=False).stdout.split(), nodes)
    loaded = {node.name: plugins for node, plugins in zip(nodes, lists, strict=True)}
    warnings = []
    for plugin in loaded.get(CONTROLLER, []):
        if lacking := [name for name, plugins in loaded.items() if plugin not in plugins]:
            warnings.append(
                f"{plugin} is in the plugstack of ctl and not of {fold(lacking)}. "
                "Steps there will ignore its options."
            )
    return warnings


def unenforced(facts: HostFacts) -> list[str]:
    """What this host cannot enforce."""
    if not facts.limits_memory:
        return ["Memory limits are not enforced: the engine's host has no memory cgroup."]
    if not facts.limits_swap:
        return ["A job may exceed its memory by swapping: the engine's host does not count swap."]
    return []
