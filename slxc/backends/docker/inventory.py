"""What one engine's objects say of a cluster."""

from collections import defaultdict
from ipaddress import IPv4Network

from slxc.backends.docker import labels
from slxc.backends.docker.annotations import Annotations, serves_annotations
from slxc.backends.docker.network import is_connected
from slxc.backends.docker.objects import Found, has_address
from slxc.backends.protocol import ClusterState, NodeState

_STATES: dict[str, NodeState] = {"created": "new", "running": "running", "paused": "frozen"}


def by_cluster(*kinds: Found) -> dict[str, list[Found]]:
    clusters: dict[str, list[Found]] = defaultdict(lambda: [[] for _ in kinds])
    for index, found in enumerate(kinds):
        for each in found:
            clusters[each["Labels"][labels.CLUSTER]][index].append(each)
    return clusters


def state_of(
    name: str, objects: list[Found], store: Annotations, overlay: str = ""
) -> ClusterState:
    """`overlay` is the cluster's network, if another engine made that."""
    containers, networks, volumes = objects
    # The network knows most, so it comes last.
    marks = [each["Labels"] for each in [*volumes, *containers, *networks]]
    format = int(marks[-1][labels.FORMAT_VERSION])
    record = next((each[labels.RECORD] for each in reversed(marks) if labels.RECORD in each), "")
    annotations = store.among(name, containers, volumes, format, record)
    nodes = {each["Labels"][labels.NODE]: each for each in containers}
    network = networks[-1]["Name"] if networks else overlay
    return ClusterState(
        name,
        format,
        IPv4Network(networks[-1]["IPAM"]["Config"][0]["Subnet"]) if networks else None,
        annotations.get("record", record),
        {node: _STATES.get(each["State"], "stopped") for node, each in nodes.items()},
        annotations=annotations,
        spans_hosts=labels.MANAGER in marks[-1],
        disconnected=frozenset(
            node
            for node, each in nodes.items()
            if has_address(each) and not is_connected(each, network)
        ),
        volumes=frozenset(
            each["Name"].removeprefix(labels.object_name(name, ""))
            for each in volumes
            if not serves_annotations(each)
        ),
    )
