"""A cluster's network: a bridge, or the swarm's overlay if it has several hosts."""

import re
import secrets
from collections.abc import Sequence
from ipaddress import IPv4Network
from typing import Any

from docker import APIClient
from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool

from slxc.addresses import hardware_address
from slxc.backends import subnets
from slxc.backends.docker import labels, podman
from slxc.backends.docker.objects import containers_of
from slxc.backends.protocol import NameTaken
from slxc.errors import SlxcError

_SUBNET_TAKEN = ("overlap", "is already used")  # in the words of Docker and of Podman


def create_network(
    api: APIClient,
    others: Sequence[APIClient],
    cluster: str,
    record: str,
    *,
    internet: bool,
    preferred: IPv4Network | None,
) -> IPv4Network:
    """Docker gives static addresses only in a subnet that we chose, so find a free one."""
    own_labels = labels.of_cluster(cluster) | {labels.RECORD: record}
    if others:
        own_labels[labels.MANAGER] = api.info()["Swarm"]["NodeID"]
    # A swarm accepts a subnet that is taken, and fails only once a container joins.
    taken = [each for engine in (api, *others) for each in _subnets_of(engine)] if others else []
    # Stopped nodes whose network was pruned would have to be replaced if they lost their addresses.
    taken += _subnets_of_nodes(api, but_of=cluster)
    for subnet in subnets.candidates(preferred):
        if any(map(subnet.overlaps, taken)):
            continue
        # The swarm takes an address for each host. This keeps those clear of the nodes'.
        swarms_own = str(list(subnet.subnets(2))[-1]) if others else None
        # A network that the engine failed to delete must not block its successor.
        name = labels.object_name(cluster, secrets.token_hex(3))
        try:
            created = api.create_network(
                name.replace(".", "-") if others else name,  # a swarm takes no dots
                driver="overlay" if others else "bridge",
                attachable=bool(others),
                internal=not internet,
                ipam=IPAMConfig(pool_configs=[IPAMPool(str(subnet), swarms_own)]),
                labels=own_labels,
            )
        except APIError as error:
            if not any(words in str(error.explanation) for words in _SUBNET_TAKEN):
                raise
            continue
        if not others or _subnets_of(api).count(subnet) == 1:
            break
        api.remove_network(created["Id"])  # a racing `up` chose the same

    # slxc's own lock is one user's, and the engine is everybody's.
    if len(api.networks(filters=labels.matching(cluster))) > 1:
        api.remove_network(created["Id"])
        raise NameTaken(cluster)
    return subnet


def network_of(api: APIClient, cluster: str) -> str:
    for network in api.networks(filters=labels.matching(cluster)):
        return str(network["Name"])
    raise SlxcError(
        f"the cluster {cluster} has lost its network",
        cure=f"Restore it with `slxc up --name {cluster}`.",
    )


def is_connected(container: dict[str, Any], network: str) -> bool:
    """Not if the engine chose its address, as after a plain `docker network connect`."""
    return bool(_given_address(container["NetworkSettings"]["Networks"].get(network, {})))


def reconnect(
    api: APIClient, cluster: str, container: dict[str, Any], network: str, address: str
) -> None:
    # A node does not start while it names a network that is gone.
    for name in container["NetworkSettings"]["Networks"]:
        if _is_network_of(cluster, name):
            api.disconnect_container_from_network(container["Id"], name, force=True)
    api.connect_container_to_network(
        container["Id"], network, ipv4_address=address, mac_address=hardware_address(address)
    )


def disconnect_other_clusters(api: APIClient, network: str) -> None:
    """Also stopped nodes, which would not start once the network is gone."""
    for each in containers_of(api, None):
        if network in each["NetworkSettings"]["Networks"]:
            api.disconnect_container_from_network(each["Id"], network, force=True)


def own_networks(api: APIClient, cluster: str | None, node: str | None) -> list[dict[str, Any]]:
    """An overlay shows on other engines of the swarm too, and belongs to the one that made it."""
    return [
        each
        for each in api.networks(filters=labels.matching(cluster, node))
        if labels.MANAGER not in each["Labels"]
        or each["Labels"][labels.MANAGER] == api.info()["Swarm"]["NodeID"]
    ]


def _is_network_of(cluster: str, name: str) -> bool:
    return bool(re.fullmatch(rf"slxc[.-]{re.escape(cluster)}[.-][0-9a-f]{{6}}", name))


def _given_address(endpoint: dict[str, Any]) -> str:
    return (endpoint.get("IPAMConfig") or {}).get("IPv4Address") or ""


def _subnets_of_nodes(api: APIClient, *, but_of: str) -> set[IPv4Network]:
    return {
        subnets.containing(address)
        for each in containers_of(api, None)
        if each["Labels"][labels.CLUSTER] != but_of
        for name, endpoint in each["NetworkSettings"]["Networks"].items()
        if not _is_network_of(but_of, name)
        if (address := _given_address(endpoint)) not in ("", podman.UNKNOWN_ADDRESS)
    }


def _subnets_of(api: APIClient) -> list[IPv4Network]:
    pools = (pool for each in api.networks() for pool in each["IPAM"]["Config"] or [])
    return [IPv4Network(each["Subnet"], strict=False) for each in pools if "." in each["Subnet"]]
