"""The files that differ from node to node: those of GPUs, Docker and HTCondor."""

from collections.abc import Mapping
from pathlib import Path

from slxc.archive import Entry
from slxc.gpus import Hardware
from slxc.render.files import rendered
from slxc.spec import CONTROLLER, ClusterSpec
from slxc.spec.nodes import NodeGroup

_GUEST_PROGRAMS = "/opt/slxc/bin"
_TOOLKIT = ("nvidia-container-cli", "nvidia-container-runtime", "nvidia-container-runtime-hook")
_OUR_WRAPPER, _SITES_WRAPPER = f"{_GUEST_PROGRAMS}/condor-docker", "/etc/condor/docker-wrapper"


def render_node_files(
    spec: ClusterSpec, node: str, addresses: Mapping[str, str], own: Hardware | None
) -> list[Entry]:
    group = NodeGroup() if node == CONTROLLER else spec.compute_nodes[node]
    targets, programs = {}, list(_TOOLKIT if group.gpu_toolkit else ())
    if node != CONTROLLER:
        targets["size"] = "/etc/slxc/size"
    if own and own.is_simulated:
        targets["devices"] = "/etc/slxc/devices"
    if own and group.gpu_driver:
        targets["gpu-driver"] = "/etc/slxc/gpu-driver"
        programs += ["nvidia-smi"] if own.is_simulated else []
    if group.docker:
        targets["docker-daemon.json"] = "/etc/docker/daemon.json"
    entries = [Entry(f"/usr/bin/{name}", link=f"{_GUEST_PROGRAMS}/{name}") for name in programs]

    wrapper = _OUR_WRAPPER
    if (condor := spec.services.htcondor) and (group.docker or node == CONTROLLER):
        targets["condor.conf"] = "/etc/condor/config.d/50-slxc.conf"
        if own:
            targets["condor-gpus"] = "/etc/condor/gpus"
        if isinstance(condor.wrapper.source, Path):
            wrapper = _SITES_WRAPPER
            entries.append(Entry(wrapper, condor.wrapper.source, mode=0o755))
    facts = {"spec": spec, "controller": CONTROLLER, "addresses": addresses}
    own_facts = {"node": node, "group": group, "own": own, "wrapper": wrapper}
    return entries + rendered(targets, facts | own_facts)
