"""Which few of the site's nodes stand for all."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from slxc.site import hostlists
from slxc.site.control import control_nodes
from slxc.site.draft import Draft, Place
from slxc.site.full_size import pack_sizes, refuse_too_many_nodes
from slxc.site.nodes import Kind
from slxc.site.topology import Route
from slxc.spec.hostlist import MAX_CONTAINERS, fold

USUAL_LIMIT = 12
_Trait = tuple[str, str]
_Class = tuple[Kind, tuple[str, ...]]


def add_nodes(
    nodes: Mapping[str, Kind],
    members: Mapping[str, set[str]],
    routes: Mapping[str, Route],
    place: Place,
    draft: Draft,
) -> dict[str, str]:
    """The site's names of those that were kept, with their names in the cluster.

    `members` has each partition's nodes, with the partition that matters most first.
    """
    classes: dict[_Class, list[str]] = defaultdict(list)
    for name, kind in nodes.items():
        partitions = tuple(each for each in members if name in members[each])
        if partitions or not members:
            classes[kind, partitions].append(name)
    main = next(iter(members.values()), set(nodes))
    if draft.is_full_size:
        chosen = {name for names in classes.values() for name in names}
        refuse_too_many_nodes(len(chosen), place)
    else:
        chosen = set(_chosen(classes, main, routes, draft.max_nodes))
    kept = hostlists.host_names([name for name in nodes if name in chosen], control_nodes(draft))

    groups: dict[Kind, list[str]] = defaultdict(list)
    for name, new in kept.items():
        groups[nodes[name]].append(new)
        if new != name:
            draft.changed(nodes[name].place, f"{name} is {new}", "a node cannot have that name")
    sizes = pack_sizes(groups, place, draft) if draft.is_full_size else {}
    for kind, names in groups.items():
        draft.append("nodes", kind.group(names, draft, sizes.get(kind, 1)))
    if draft.is_full_size and len(kept) < len(nodes):
        draft.dropped(place, fold(set(nodes) - chosen), "they are in no partition")
    elif len(kept) < len(nodes):
        subject = f"{len(nodes)} nodes became {len(kept)}: {fold(kept.values())}"
        few = "a few" if routes or draft.max_nodes else "up to two"
        draft.changed(place, subject, f"{few} nodes stand for all that are alike")
    _report_losses(nodes, {kind for kind, _ in classes}, set(groups), draft)
    return kept


def _report_losses(
    nodes: Mapping[str, Kind], used: set[Kind], kept: set[Kind], draft: Draft
) -> None:
    for kind in dict.fromkeys(nodes.values()):
        if kind not in kept:
            many = f"other kinds of node fill the {draft.max_nodes or USUAL_LIMIT} places"
            reason = many if kind in used else "they are in no partition"
            subject = f"nodes of {kind.cpus} CPUs and {kind.memory} MiB"
            draft.dropped(kind.place, subject, reason)


def _chosen(
    classes: Mapping[_Class, list[str]],
    main: set[str],
    routes: Mapping[str, Route],
    max_nodes: int | None,
) -> list[str]:
    """Within `max_nodes`, every partition and type of GPU gets a node, and the main one two."""
    waiting = sorted(classes, key=lambda each: -len(classes[each]))
    taken: list[_Class] = []

    def cover(traits: dict[_Class, set[_Trait]], limit: int) -> list[str]:
        missing = set().union(*traits.values()).difference(*(traits[each] for each in taken))
        before = len(taken)
        while missing and len(taken) < limit:
            best = max(waiting, key=lambda each: len(traits[each] & missing))
            waiting.remove(best)
            taken.append(best)
            missing -= traits[best]
        return [classes[each][0] for each in taken[before:]]

    names = cover({each: _needed(each) for each in classes}, len(classes))
    names.sort(key=lambda name: name not in main)
    usable = [name for each in taken + waiting for name in classes[each]]
    spread = _spread(names, sorted(usable, key=lambda name: name not in main), routes)
    limit = max_nodes or USUAL_LIMIT
    wanted = cover({each: _wanted(each[0]) for each in classes}, limit - 1 - len(spread))
    # The first node on another switch matters more than a small partition does.
    names = list(dict.fromkeys(names[:1] + spread[:1] + names[1:] + spread[1:] + wanted))
    if len(main.intersection(names)) < 2:
        spare = (name for each in taken + waiting for name in classes[each] if name not in names)
        names += [name for name in spare if name in main][:1]
    extra = _neighbours(names, usable, routes) + [classes[each][0] for each in waiting]
    extra += [name for each in taken + waiting for name in classes[each][1:2]]
    if max_nodes:
        extra += _in_pairs((classes[each] for each in taken + waiting), routes)
    else:
        limit = min(max(limit, len(names)), MAX_CONTAINERS)
    return list(dict.fromkeys(names + extra))[:limit]


def _spread(names: list[str], usable: list[str], routes: Mapping[str, Route]) -> list[str]:
    """A node at each distance from the first in the tree, farthest first, and their neighbours."""
    wired = [name for name in names + usable if name in routes]
    if not wired:
        return []
    home, by_shared = routes[wired[0]], dict[int, str]()
    for name in (each for each in usable if routes.get(each, home) != home):
        by_shared.setdefault(len(set(home) & set(routes[name])), name)
    ends = [*(by_shared[each] for each in sorted(by_shared)[:3]), wired[0]]
    return [name for name in ends + _neighbours(ends, usable, routes) if name not in names]


def _neighbours(names: list[str], usable: list[str], routes: Mapping[str, Route]) -> list[str]:
    """A second node for each switch that has one, so that a job of two fits on it."""
    counts, found = Counter(routes[name] for name in names if name in routes), []
    for name in usable:
        if name in routes and counts[routes[name]] == 1 and name not in names:
            counts[routes[name]] += 1
            found.append(name)
    return found


def _in_pairs(classes: Iterable[list[str]], routes: Mapping[str, Route]) -> list[str]:
    """All nodes, with the classes taking turns, and within each its switches."""
    turns: dict[str, int] = {}
    for names in classes:
        seen: Counter[Route | None] = Counter()
        pairs = {}
        for name in names:
            pairs[name] = seen[routes.get(name)] // 2
            seen[routes.get(name)] += 1
        in_order = sorted(names, key=pairs.__getitem__)
        turns |= {name: index // 2 for index, name in enumerate(in_order)}
    return sorted(turns, key=turns.__getitem__)


def _needed(node_class: _Class) -> set[_Trait]:
    kind, partitions = node_class
    resources = {(each.name, each.type) for each in kind.resources}
    power = {("cloud", str(kind.is_cloud))}
    return resources | power | {("partition", each) for each in partitions}


def _wanted(kind: Kind) -> set[_Trait]:
    size = f"{kind.cpus} {kind.memory.bit_length()} {kind.resources}"
    return {("size", size), *(("feature", each) for each in kind.features)}
