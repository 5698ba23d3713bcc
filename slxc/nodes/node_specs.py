"""From a ClusterSpec to a NodeSpec for each node."""

from collections.abc import Collection, Mapping
from ipaddress import IPv4Network
from pathlib import Path

from slxc.gpus import hardware_of
from slxc.host import Account, shared_folders
from slxc.nodes.code import Code
from slxc.nodes.container import container_of
from slxc.nodes.files import Files
from slxc.nodes.image import images_of
from slxc.nodes.live_code import live_folders
from slxc.nodes.manifest import Manifests
from slxc.nodes.members import members_of, services_of, services_on
from slxc.nodes.node_spec import NodeSpec, SecondNetwork
from slxc.nodes.volumes import data_of
from slxc.services import Context, JoinedCluster, Member, Role, gluster
from slxc.spec import ClusterSpec


def context_of(
    spec: ClusterSpec,
    subnet: IPv4Network,
    numbers: Mapping[str, int],
    accounts: list[Account],
    enforced: Collection[str],
    joined: JoinedCluster | None = None,
    stand_ins: Path | None = None,
) -> Context:
    """`numbers` gives each node's place in the subnet."""
    addresses = {name: str(subnet[number]) for name, number in numbers.items()}
    members = members_of(spec, hardware_of(spec))
    return Context(spec, members, addresses, str(subnet[1]), accounts, enforced, joined, stand_ins)


def node_specs(cluster: Context, secrets: Mapping[str, bytes]) -> dict[str, NodeSpec]:
    """`secrets` are those that the cluster has. The rest are made."""
    spec = cluster.spec
    images, live, placement = images_of(spec), live_folders(Code.of(spec)), spec.placement
    services, all_files, manifests = services_on(spec), Files(cluster, secrets), Manifests()
    controller = cluster.node_with(Role.CONTROLLER)
    storage, is_served = cluster.node_with(Role.STORAGE), gluster.SERVICE.is_on(spec)
    of_others = [each for name, own in services.items() if name != controller for each in own]
    lent = tuple(sorted(each.name for each in data_of(of_others, {})))

    def node_spec(node: Member) -> NodeSpec:
        own, folders = services[node.name], shared_folders(spec, node.name, cluster.stand_ins)
        with_data = services_of(spec) if node.name == controller else own
        files = all_files.of(node, own, with_data, folders)
        return NodeSpec(
            node.name,
            node.roles,
            own,
            images[node.name],
            node.slurm.release,
            has_own_slurm=bool(node.slurm.source),
            has_builtin_enroot=spec.enroot.is_builtin,
            container=container_of(cluster, node, own, folders, live, placement),
            mount_points=tuple(each.target for each in folders.values()),
            live_sources={each.target: each.source for each in live.values() if not each.is_ours},
            data=data_of(with_data, spec.slurm.conf),
            lent_data=lent if node.name == controller else (),
            second_network=_second_network(cluster.joined, node),
            file_server=storage if is_served and storage != controller else None,
            files=files,
            manifest=manifests.of(files),
        )

    return {name: node_spec(member) for name, member in cluster.members.items()}


def _second_network(joined: JoinedCluster | None, node: Member) -> SecondNetwork | None:
    if not joined:
        return None
    return SecondNetwork(joined.name, joined.addresses[node.name], joined.fingerprint)
