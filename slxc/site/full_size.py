"""Fits all of a site's nodes into a cluster's containers."""

from collections.abc import Mapping
from math import ceil

from slxc.site.draft import Draft, Place
from slxc.site.nodes import Kind
from slxc.spec.hostlist import MAX_CONTAINERS, MAX_NODES

_PER_CONTAINER = 250
_CURE = "Take some nodes out of a copy of the configuration, or leave out --full-size."


def refuse_too_many_nodes(count: int, place: Place) -> None:
    if count > MAX_NODES:
        raise place.error(f"it has {count} compute nodes, and the limit is {MAX_NODES}", _CURE)


def pack_sizes(groups: Mapping[Kind, list[str]], place: Place, draft: Draft) -> dict[Kind, int]:
    """`per_container` for each group. A cloud node needs a container of its own."""
    sizes = {
        kind: _PER_CONTAINER if names[1:] and not kind.is_cloud else 1
        for kind, names in groups.items()
    }
    count = sum(ceil(len(names) / sizes[kind]) for kind, names in groups.items())
    if count > MAX_CONTAINERS:
        cause = (
            f"its nodes need {count} containers, and the limit is {MAX_CONTAINERS}. "
            "Only nodes that are alike share one, and cloud nodes do not"
        )
        raise place.error(cause, _CURE)
    subject = f"{sum(map(len, groups.values()))} nodes run in {count} containers"
    draft.changed(place, subject, "nodes that are alike share one, and each has its own slurmd")
    return sizes
