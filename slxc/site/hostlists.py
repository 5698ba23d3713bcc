"""A site's hostlists, which are longer than a cluster's and allow more in a name."""

import re
from functools import lru_cache
from math import prod

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet, NodeSetParseError

from slxc.site.draft import Place
from slxc.spec import CONTROLLER

MAX_SITE_NODES = 65536
_RANGE = r"[0-9]{1,9}(?:-[0-9]{1,9})?"
_PATTERN = rf"(?:[A-Za-z0-9_.-]|\[{_RANGE}(?:,{_RANGE})*\])+"


def expand(hostlist: str, place: Place) -> tuple[str, ...]:
    try:
        return _expand(re.sub(r"[\s,]+", ",", hostlist).strip(","))
    except ValueError as error:
        raise place.error(f"{hostlist[:80]!a} {error}") from None


@lru_cache
def _expand(hostlist: str) -> tuple[str, ...]:
    malformed = ValueError("is not a hostlist such as cn[01-16,20],gpu1")
    if not re.fullmatch(rf"({_PATTERN}(,{_PATTERN})*)?", hostlist):
        raise malformed
    patterns = re.findall(_PATTERN, hostlist)
    if (total := sum(map(_count, patterns))) > MAX_SITE_NODES:
        raise ValueError(f"has {total} nodes, and the limit is {MAX_SITE_NODES}")
    try:
        return tuple(name for each in patterns for name in NodeSet(each, resolver=RESOLVER_NOGROUP))
    except NodeSetParseError:
        raise malformed from None


def _count(pattern: str) -> int:
    def length(span: str) -> int:
        return abs(int(span.split("-")[-1]) - int(span.partition("-")[0])) + 1

    return prod(sum(map(length, each.split(","))) for each in re.findall(r"\[(.*?)\]", pattern))


def host_names(names: list[str]) -> dict[str, str]:
    """Each name with one that a node can have, which is mostly the same."""
    taken, renamed = {CONTROLLER, "localhost"}, {}
    for name in names:
        first = name.partition(".")[0] if name[0].isalpha() else f"n{name.replace('.', '-')}"
        new, number = first[:60], 0
        while new.lower() in taken:
            number += 1
            new = f"{first[:56]}-{number}"
        taken.add(new.lower())
        renamed[name] = new
    return renamed
