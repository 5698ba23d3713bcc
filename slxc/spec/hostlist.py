"""Slurm's hostlist notation, such as cn[1-4,7]."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from math import prod

from ClusterShell.NodeSet import RESOLVER_NOGROUP, NodeSet
from ClusterShell.RangeSet import RangeSet, RangeSetParseError

MAX_NODES, MAX_CONTAINERS, MAX_PER_CONTAINER = 4096, 256, 1000
MAX_NAME_LENGTH = 63

RANGE = r"[0-9]+(?:-[0-9]+)?"
_PATTERN = rf"[A-Za-z](?:[A-Za-z0-9_-]|\[{RANGE}(?:,{RANGE})*\])*"


@lru_cache
def expand(hostlist: str) -> tuple[str, ...]:
    """The names in a hostlist. ValueError says what is wrong with it."""
    hostlist = ",".join(each.strip() for each in hostlist.split(","))
    malformed = ValueError(
        f"{hostlist!r} is not a hostlist. Write names of letters, digits, - and _ that start with "
        'a letter, with rising ranges in brackets: "cn[1-4]" or "gpu[01-02],big"'
    )
    # ClusterShell also knows groups and set operations, which Slurm does not.
    if not re.fullmatch(rf"{_PATTERN}(?:,{_PATTERN})*", hostlist):
        raise malformed
    if max(map(name_length, re.findall(_PATTERN, hostlist))) > MAX_NAME_LENGTH:
        raise ValueError(
            f"{hostlist!r} has a name that is too long, and the limit is {MAX_NAME_LENGTH} "
            "characters"
        )
    if (total := count(hostlist)) > MAX_NODES:
        raise ValueError(f"{hostlist!r} has {total} nodes, and the limit is {MAX_NODES}")
    try:
        names = [name for each in re.findall(_PATTERN, hostlist) for name in names_of(each)]
    except RangeSetParseError:
        raise malformed from None
    return tuple(NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP))


def names_of(pattern: str) -> list[str]:
    """Not by NodeSet, which reads n1[8-10] as n[18-110], where Slurm has n18, n19 and n110."""
    parts = enumerate(re.split(r"[][]", pattern))
    choices = (RangeSet(part).striter() if index % 2 else [part] for index, part in parts)
    return list(map("".join, product(*choices)))


def fold(names: Iterable[str]) -> str:
    return str(NodeSet.fromlist(names, resolver=RESOLVER_NOGROUP))


def fold_in_order(names: Iterable[str]) -> str:
    """For a list that Slurm pairs with another, name by name."""
    runs: list[tuple[str, list[str]]] = []
    for name in names:
        prefix = name.rstrip("0123456789")
        number = name.removeprefix(prefix)
        before = runs[-1][1][-1] if runs and runs[-1][0] == prefix else ""
        if before and number == f"{int(before) + 1:0{len(before)}}":
            runs[-1][1].append(number)
        else:
            runs.append((prefix, [number]))
    return ",".join(
        f"{prefix}[{numbers[0]}-{numbers[-1]}]" if numbers[1:] else prefix + numbers[0]
        for prefix, numbers in runs
    )


def count(hostlist: str) -> int:
    """How many valid names it stands for, without making them."""
    patterns = re.findall(_PATTERN, re.sub(r"\s", "", hostlist))
    return sum(name_count(each) for each in patterns if name_length(each) <= MAX_NAME_LENGTH)


def name_length(pattern: str) -> int:
    """That of the longest name of one pattern. It bounds the pattern's numbers too."""
    return len(
        re.sub(r"\[(.*?)\]", lambda found: max(re.split("[,-]", found[1]), key=len), pattern)
    )


def name_count(pattern: str) -> int:
    return prod(
        sum(map(_range_length, ranges.split(","))) for ranges in re.findall(r"\[(.*?)\]", pattern)
    )


def _range_length(span: str) -> int:
    first, _, last = span.partition("-")
    return abs(int(last or first) - int(first)) + 1
