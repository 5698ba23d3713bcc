"""How clusters are doing, as `status` and `ls` report it."""

from dataclasses import dataclass

from slxc.backends import Backend, ClusterState, HostFacts
from slxc.cluster.cluster import Cluster
from slxc.cluster.readiness import SlurmState, slurm_states
from slxc.cluster.record import hostnames_of
from slxc.spec import CONTROLLER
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


def unenforced(facts: HostFacts) -> list[str]:
    """What this host cannot enforce."""
    if not facts.limits_memory:
        return ["Memory limits are not enforced: the engine's host has no memory cgroup."]
    if not facts.limits_swap:
        return ["A job may exceed its memory by swapping: the engine's host does not count swap."]
    return []
