"""Whether a host can hold a cluster."""

from collections.abc import Mapping

from slxc.backends import ClusterState, HostFacts
from slxc.errors import SlxcError
from slxc.nodes import services_on
from slxc.services import Service
from slxc.spec import ClusterSpec

# In MiB, while idle, with the engine's own share. `memory` is only what Slurm advertises.
_NODE, _PACKED_NODE = 25, 4
_NODES_IN_A_MIB = 1000
"""Each slurmd keeps a table of all nodes."""
_LEFT_FOR_THE_HOST = 1024


def refuse_if_too_large(
    spec: ClusterSpec, facts: HostFacts, clusters: Mapping[str, ClusterState]
) -> None:
    by_node = {name: _NODE + sum(map(_memory_of, own)) for name, own in services_on(spec).items()}
    packed = sum(map(len, spec.packs.values()))
    of_packed = _PACKED_NODE + len(spec.compute_nodes) // _NODES_IN_A_MIB
    needed = sum(by_node.values()) + of_packed * packed
    smallest = of_packed if packed else min(by_node[name] for name in spec.compute_containers)
    besides = needed - smallest * len(spec.compute_nodes)
    others = [state for name, state in clusters.items() if name != spec.name]
    taken = _NODE * sum(each == "running" for state in others for each in state.nodes.values())
    if facts.memory_mib is None:
        return
    free = facts.memory_mib - min(_LEFT_FOR_THE_HOST, facts.memory_mib // 4) - taken
    if needed > free:
        raise SlxcError(
            f"{len(spec.compute_nodes)} idle nodes need about {needed} MiB, "
            f"and the engine's host can spare {max(free, 0)} of its {facts.memory_mib}",
            cure=f"Ask for at most {max(0, (free - besides) // smallest)} nodes"
            f"{', or stop another cluster' if taken else ''}.",
        )


def _memory_of(service: Service) -> int:
    return service.memory_mib + sum(daemon.memory_mib for daemon in service.daemons)
