"""Where clusters' addresses come from."""

import os
from collections.abc import Iterator
from ipaddress import IPv4Network

from slxc.errors import SlxcError

DEFAULT_POOL = "10.213.0.0/16"
_PREFIX_LENGTH = 23


def candidates(
    preferred: IPv4Network | None, *, from_the_top: bool = False
) -> Iterator[IPv4Network]:
    """Each subnet in turn, then an error. Docker and LXD begin at opposite ends."""
    pool = _pool()
    if preferred:
        yield preferred
    subnets = list(pool.subnets(new_prefix=_PREFIX_LENGTH))
    yield from reversed(subnets) if from_the_top else subnets
    raise SlxcError(
        f"every subnet of {pool} is taken",
        cure="Remove a cluster (`slxc ls`), or name another range in SLXC_ADDRESS_POOL.",
    )


def _pool() -> IPv4Network:
    text = os.environ.get("SLXC_ADDRESS_POOL") or DEFAULT_POOL
    try:
        if 8 <= (pool := IPv4Network(text)).prefixlen <= _PREFIX_LENGTH:
            return pool
    except ValueError:
        pass
    raise SlxcError(
        f"SLXC_ADDRESS_POOL={text} is not an IPv4 network between /8 and /{_PREFIX_LENGTH}",
        cure=f"Write it like the default, {DEFAULT_POOL}.",
    )


def containing(address: str) -> IPv4Network:
    return IPv4Network((address, _PREFIX_LENGTH), strict=False)
