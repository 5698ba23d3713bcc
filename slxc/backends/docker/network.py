"""A cluster's network."""

import secrets
from ipaddress import IPv4Network

from docker import APIClient
from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool

from slxc.backends import subnets
from slxc.backends.docker import labels
from slxc.backends.protocol import NameTaken


def create_network(api: APIClient, cluster: str, record: str, *, internet: bool) -> IPv4Network:
    """Docker gives static addresses only in a subnet that we chose, so find a free one."""
    for subnet in subnets.candidates():
        try:
            created = api.create_network(
                # A network that the engine failed to delete must not block its successor.
                labels.object_name(cluster, secrets.token_hex(3)),
                driver="bridge",
                internal=not internet,
                ipam=IPAMConfig(pool_configs=[IPAMPool(subnet=str(subnet))]),
                labels=labels.of_cluster(cluster) | {labels.RECORD: record},
            )
            break
        except APIError as error:
            if "overlap" not in str(error.explanation):
                raise

    # slxc's own lock is one user's, and the engine is everybody's.
    if len(api.networks(filters=labels.matching(cluster))) > 1:
        api.remove_network(created["Id"])
        raise NameTaken(cluster)
    return subnet
