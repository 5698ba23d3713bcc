"""A cluster's network."""

import os
import secrets
from ipaddress import IPv4Network

from docker import APIClient
from docker.errors import APIError
from docker.types import IPAMConfig, IPAMPool

from slxc.backends.docker import labels
from slxc.backends.protocol import NameTaken
from slxc.errors import SlxcError

DEFAULT_POOL = "10.213.0.0/16"
_PREFIX_LENGTH = 23


def create_network(api: APIClient, cluster: str, record: str, *, internet: bool) -> IPv4Network:
    """Docker gives static addresses only in a subnet that we chose, so find a free one."""
    pool = _pool()
    for subnet in pool.subnets(new_prefix=_PREFIX_LENGTH):
        try:
            created = api.create_network(
                # A network that the engine failed to delete must not block its successor.
                labels.object_name(cluster, secrets.token_hex(3)),
                driver="bridge",
                internal=not internet,
                ipam=IPAMConfig(pool_configs=[IPAMPool(subnet=str(subnet))]),
                labels=labels.of_cluster(cluster) | {labels.RECORD: record},
            )
        except APIError as error:
            if "overlap" not in str(error.explanation):
                raise
        else:
            _give_way_to_a_rival(api, cluster, created["Id"])
            return subnet
    raise SlxcError(
        f"every subnet of {pool} is taken",
        cure="Remove a cluster (`slxc ls`), or name another range in SLXC_ADDRESS_POOL.",
    )


def _give_way_to_a_rival(api: APIClient, cluster: str, ours: str) -> None:
    """slxc's own lock is one user's, and the engine is everybody's."""
    if len(api.networks(filters=labels.matching(cluster))) > 1:
        api.remove_network(ours)
        raise NameTaken(
            f"somebody else is creating a cluster named {cluster}", cure="Choose another --name."
        )


def _pool() -> IPv4Network:
    text = os.environ.get("SLXC_ADDRESS_POOL") or DEFAULT_POOL
    try:
        if (pool := IPv4Network(text)).prefixlen <= _PREFIX_LENGTH:
            return pool
    except ValueError:
        pass
    raise SlxcError(
        f"SLXC_ADDRESS_POOL={text} is not an IPv4 network of /{_PREFIX_LENGTH} or larger",
        cure=f"Write it like the default, {DEFAULT_POOL}.",
    )
