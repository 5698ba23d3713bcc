"""The GPUs of each node, simulated or the host's."""

from slxc.gpus.hardware import Hardware
from slxc.gpus.host import passed_through
from slxc.gpus.simulated import simulated
from slxc.spec import ClusterSpec

__all__ = ["Hardware", "hardware_of"]


def hardware_of(spec: ClusterSpec) -> dict[str, Hardware]:
    """For the nodes that have GPUs. Raises SlxcError if the host lacks one that is asked for."""
    found: dict[str, Hardware] = {}
    for group in spec.nodes:
        if group.host_gpus:
            found |= dict.fromkeys(group.hostnames, passed_through(group.host_gpus))
        elif group.simulated_gpus:
            for name in group.hostnames:
                found[name] = simulated(name, group, is_detected=spec.services.nvml)
    return found
