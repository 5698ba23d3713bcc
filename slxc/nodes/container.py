"""The container of a node."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from slxc.backends import NodePlan
from slxc.host import SharedFolder
from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.nodes.boot import init_command
from slxc.nodes.live_code import LiveFolder
from slxc.services import Context, Member, Role, Service, shared_path

_SHM_MIB_WITHOUT_JOBS = 2048


def container_of(
    cluster: Context,
    node: Member,
    services: Sequence[Service],
    folders: Mapping[str, SharedFolder],
    live: Mapping[str, LiveFolder],
    placement: Mapping[str, str],
) -> NodePlan:
    spec, group, hardware = cluster.spec, node.group, node.hardware
    driver = hardware.files if hardware and group and group.gpu_driver else ()
    writable = {path: each.source for path, each in folders.items() if each.kind == "writable"}
    read_only = {path: each.source for path, each in folders.items() if path not in writable}
    if spec.shared_path:
        writable[shared_path.MOUNT] = Path(spec.shared_path)
    own_volumes = [path for each in services for path in each.volumes]
    owners, controller = {}, cluster.node_with(Role.CONTROLLER)
    if any(each.data for each in services):
        own_volumes.append(LAYOUT.data_volume)
        owners = {} if node.name == controller else {LAYOUT.data_volume: controller}
    return NodePlan(
        node.name,
        image="",
        command=init_command(daemon for each in services for daemon in each.daemons),
        address=cluster.addresses[node.name],
        shared_paths=volumes.SHARED,
        private_paths=(*volumes.PRIVATE, *own_volumes),
        volume_owners=owners,
        shm_mib=group.memory if group else _SHM_MIB_WITHOUT_JOBS,
        devices=hardware.devices if hardware else {},
        host_files=read_only | {file.path: file.source for file in driver if file.source},
        # Code that is live on some nodes only would mislead.
        host_folders={} if placement else {mount: each.source for mount, each in live.items()},
        writable_folders=writable,
        # GlusterFS needs the host's root too.
        acts_as_host=bool(spec.host or spec.mounts or spec.shared_path or placement),
        # For its table of neighbours, and the routes to the local machine's addresses.
        capabilities=("NET_ADMIN", *node.capabilities),
        manages_devices=spec.has_gpus,
        host=placement.get(node.name),
    )
