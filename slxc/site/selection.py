"""Which few of the site's nodes stand for all."""

from collections import defaultdict
from collections.abc import Mapping

from slxc.site import hostlists
from slxc.site.draft import Draft, Place
from slxc.site.nodes import Kind
from slxc.spec.hostlist import fold

USUAL_LIMIT = 12
_Trait = tuple[str, str]
_Class = tuple[Kind, tuple[str, ...]]


def add_nodes(
    nodes: Mapping[str, Kind], members: Mapping[str, set[str]], place: Place, draft: Draft
) -> dict[str, str]:
    """The site's names of those that were kept, with their names in the cluster.

    `members` has each partition's nodes, with the partition that matters most first.
    """
    classes: dict[_Class, list[str]] = defaultdict(list)
    for name, kind in nodes.items():
        partitions = tuple(each for each in members if name in members[each])
        if partitions or not members:
            classes[kind, partitions].append(name)
    chosen = set(_chosen(classes, next(iter(members.values()), set(nodes))))
    kept = hostlists.host_names([name for name in nodes if name in chosen])

    groups: dict[Kind, list[str]] = defaultdict(list)
    for name, new in kept.items():
        groups[nodes[name]].append(new)
        if new != name:
            draft.changed(nodes[name].place, f"{name} is {new}", "a node cannot have that name")
    for kind, names in groups.items():
        draft.append("nodes", kind.group(names, draft))
    if len(kept) < len(nodes):
        subject = f"{len(nodes)} nodes became {len(kept)}: {fold(kept.values())}"
        draft.changed(place, subject, "up to two nodes stand for all that are alike")
    _report_losses(nodes, {kind for kind, _ in classes}, set(groups), draft)
    return kept


def _report_losses(
    nodes: Mapping[str, Kind], used: set[Kind], kept: set[Kind], draft: Draft
) -> None:
    for kind in dict.fromkeys(nodes.values()):
        if kind not in kept:
            many = f"other kinds of node fill the {USUAL_LIMIT} places"
            reason = many if kind in used else "they are in no partition"
            subject = f"nodes of {kind.cpus} CPUs and {kind.memory} MiB"
            draft.dropped(kind.place, subject, reason)


def _chosen(classes: Mapping[_Class, list[str]], main: set[str]) -> list[str]:
    """Every partition and type of GPU gets a node, whatever the limit, and the main one two."""
    waiting = sorted(classes, key=lambda each: -len(classes[each]))
    taken: list[_Class] = []

    def cover(traits: dict[_Class, set[_Trait]], limit: int) -> None:
        missing = set().union(*traits.values()).difference(*(traits[each] for each in taken))
        while missing and len(taken) < limit:
            best = max(waiting, key=lambda each: len(traits[each] & missing))
            waiting.remove(best)
            taken.append(best)
            missing -= traits[best]

    cover({each: _needed(each) for each in classes}, len(classes))
    cover({each: _wanted(each[0]) for each in classes}, USUAL_LIMIT - 1)
    names = [classes[each][0] for each in taken]
    if len(main.intersection(names)) < 2:
        spare = (name for each in taken + waiting for name in classes[each] if name not in names)
        names += [name for name in spare if name in main][:1]
    extra = [classes[each][0] for each in waiting]
    extra += [name for each in taken + waiting for name in classes[each][1:2]]
    return list(dict.fromkeys(names + extra))[: max(USUAL_LIMIT, len(names))]


def _needed(node_class: _Class) -> set[_Trait]:
    kind, partitions = node_class
    resources = {(each.name, each.type) for each in kind.resources}
    return resources | {("partition", each) for each in partitions}


def _wanted(kind: Kind) -> set[_Trait]:
    size = f"{kind.cpus} {kind.memory.bit_length()} {kind.resources}"
    return {("size", size), *(("feature", each) for each in kind.features)}
