"""A site's hostlists, which are longer than a cluster's and allow more in a name."""

import re
from functools import lru_cache

from ClusterShell.RangeSet import RangeSetParseError

from slxc.site.draft import Place
from slxc.spec.hostlist import RANGE, name_count, name_length, names_of
from slxc.spec.values import RESERVED_NODE_NAMES

MAX_SITE_NODES = 65536
_MAX_NAME_LENGTH = 253
_PATTERN = rf"(?:[A-Za-z0-9_.-]|\[{RANGE}(?:,{RANGE})*\])+"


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
    if max(map(name_length, patterns), default=0) > _MAX_NAME_LENGTH:
        raise ValueError(f"has a name that is too long, and the limit is {_MAX_NAME_LENGTH}")
    if (total := sum(map(name_count, patterns))) > MAX_SITE_NODES:
        raise ValueError(f"has {total} nodes, and the limit is {MAX_SITE_NODES}")
    try:
        return tuple(name for each in patterns for name in names_of(each))
    except RangeSetParseError:
        raise malformed from None


def host_names(names: list[str], control_nodes: set[str]) -> dict[str, str]:
    """Each name with one that a node can have, which is mostly the same."""
    taken, renamed = {*control_nodes, "localhost", *RESERVED_NODE_NAMES}, {}
    for name in names:
        first = name.partition(".")[0] if name[0].isalpha() else f"n{name.replace('.', '-')}"
        new, number = first[:60], 0
        while new.lower() in taken:
            number += 1
            new = f"{first[:56]}-{number}"
        taken.add(new.lower())
        renamed[name] = new
    return renamed
