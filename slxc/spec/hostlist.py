"""Slurm's hostlist notation, such as cn[1-4,7]."""

import re
from collections.abc import Iterable
from functools import lru_cache
from math import prod

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetParseError

MAX_NODES = 256

_RANGE = r"[0-9]{1,9}(?:-[0-9]{1,9})?"
_PATTERN = rf"[A-Za-z](?:[A-Za-z0-9_-]|\[{_RANGE}(?:,{_RANGE})*\])*"
_MAX_NAME_LENGTH = 63


@lru_cache
def expand(hostlist: str) -> tuple[str, ...]:
    """The names in a hostlist. ValueError says what is wrong with it."""
    hostlist = re.sub(r"\s*,\s*", ",", hostlist.strip())
    malformed = ValueError(
        f"{hostlist!r} is not a hostlist. Write names of letters, digits, - and _ that start with "
        'a letter, with rising ranges in brackets: "cn[1-4]" or "gpu[01-02],big"'
    )
    # ClusterShell also knows groups and set operations, which Slurm does not.
    if not re.fullmatch(rf"{_PATTERN}(?:,{_PATTERN})*", hostlist):
        raise malformed
    if (total := count(hostlist)) > MAX_NODES:
        raise ValueError(f"{hostlist!r} has {total} nodes, and the limit is {MAX_NODES}")
    try:
        names = tuple(NodeSet(hostlist, resolver=RESOLVER_NOGROUP))
    except NodeSetParseError:
        raise malformed from None
    if len(longest := max(names, key=len)) > _MAX_NAME_LENGTH:
        raise ValueError(f"{longest!r} is longer than a host name's {_MAX_NAME_LENGTH} characters")
    return names


def fold(names: Iterable[str]) -> str:
    return str(NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP))


def count(hostlist: str) -> int:
    """How many names it stands for, without making them."""
    return sum(map(_count, re.findall(_PATTERN, re.sub(r"\s", "", hostlist))))


def _count(pattern: str) -> int:
    return prod(
        sum(map(_range_length, ranges.split(","))) for ranges in re.findall(r"\[(.*?)\]", pattern)
    )


def _range_length(span: str) -> int:
    first, _, last = span.partition("-")
    return abs(int(last or first) - int(first)) + 1
