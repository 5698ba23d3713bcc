"""Whether a host can hold a cluster."""

from collections.abc import Mapping

from slxc.backends import ClusterState, HostFacts
from slxc.cluster.daemons import services_of
from slxc.errors import SlxcError
from slxc.spec import ClusterSpec

# In MiB, while idle, with the engine's own share. `memory` is only what Slurm advertises.
_NODE, _CONTROLLER = 25, 100
_SHARING = 25  # GlusterFS, on several hosts
_SERVICES = {"mariadb": 200, "dockerd": 100, "condor": 50}
_LEFT_FOR_THE_HOST = 1024


def refuse_if_too_large(
    spec: ClusterSpec, facts: HostFacts, clusters: Mapping[str, ClusterState]
) -> None:
    services = sum(_SERVICES.get(each, 0) for own in services_of(spec).values() for each in own)
    node = _NODE + (_SHARING if spec.placement and not spec.shared_path else 0)
    needed = _CONTROLLER + node * len(spec.compute_nodes) + services
    others = [state for name, state in clusters.items() if name != spec.name]
    taken = _NODE * sum(each == "running" for state in others for each in state.nodes.values())
    if facts.memory_mib is None:
        return
    free = facts.memory_mib - min(_LEFT_FOR_THE_HOST, facts.memory_mib // 4) - taken
    if needed > free:
        raise SlxcError(
            f"{len(spec.compute_nodes)} idle nodes need about {needed} MiB, "
            f"and the engine's host can spare {max(free, 0)} of its {facts.memory_mib}",
            cure=f"Ask for at most {max(0, (free - _CONTROLLER - services) // node)} nodes"
            f"{', or stop another cluster' if taken else ''}.",
        )
