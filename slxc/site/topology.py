"""The site's switches or blocks, pruned to the nodes that were kept."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from slxc.site import hostlists
from slxc.site.copying import Copier
from slxc.site.draft import Draft, Place
from slxc.site.folder import SLURM_FOLDER, SiteFolder
from slxc.site.releases import drop_if_lacking
from slxc.site.syntax import Reader, Row, Setting
from slxc.spec.hostlist import fold

Route = tuple[str, ...]
"""The switches above a node, from the top. A block is a route of one."""
_NAME_KEYS = {"tree": "SwitchName", "block": "BlockName"}
_MAX_DEPTH = 64
_DEFAULT_BLOCK_FACTORS = (1, 2, 4, 8, 16)


@dataclass
class Topology:
    kind: str
    place: Place
    leaves: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """The nodes of each lowest switch, or of each block."""
    branches: dict[str, tuple[str, ...]] = field(default_factory=dict)
    block_sizes: list[int] = field(default_factory=list)

    def routes(self) -> dict[str, Route]:
        parents = {child: name for name, children in self.branches.items() for child in children}
        routes: dict[str, Route] = {}
        for leaf, nodes in self.leaves.items():
            route: Route = (leaf,)
            while route[0] in parents:
                route = (parents[route[0]], *route)
                if len(route) > _MAX_DEPTH:
                    raise self.place.error(
                        f"the switches above {leaf} form a loop, or over {_MAX_DEPTH} levels",
                        "Make them a tree.",
                    )
            routes.update(dict.fromkeys(nodes, route))
        return routes

    def add(self, kept: Mapping[str, str], copier: Copier, draft: Draft) -> None:
        leaves = {
            name: [kept[each] for each in nodes if each in kept]
            for name, nodes in self.leaves.items()
        }
        if not (leaves := {name: nodes for name, nodes in leaves.items() if nodes}):
            draft.dropped(self.place, "TopologyPlugin", "topology.conf has none of the kept nodes")
            return
        lines = [f"{_NAME_KEYS[self.kind]}={name} Nodes={fold(leaves[name])}" for name in leaves]
        if self.kind == "tree":
            lines += self._branch_lines(set(leaves))
        else:
            lines.append(self._sizes_line(list(map(len, leaves.values())), draft))
        copier.generate(f"{SLURM_FOLDER}/topology.conf", "\n".join([*lines, ""]), is_program=False)
        draft.section("slurm", "conf")["TopologyPlugin"] = f"topology/{self.kind}"
        what = "leaf switches" if self.kind == "tree" else "blocks"
        subject = f"topology.conf has {len(leaves)} of {len(self.leaves)} {what}"
        draft.changed(self.place, subject, "it names only the nodes that were kept")

    def _branch_lines(self, used: set[str]) -> list[str]:
        while above := {
            name
            for name, children in self.branches.items()
            if name not in used and used.intersection(children)
        }:
            used |= above
        return [
            f"SwitchName={name} Switches={','.join(each for each in children if each in used)}"
            for name, children in self.branches.items()
            if name in used
        ]

    def _sizes_line(self, counts: list[int], draft: Draft) -> str:
        """slurmctld does not start if a block has fewer nodes than the first size."""
        sizes = self.block_sizes
        base = min(counts + sizes[:1])
        factors = [each // sizes[0] for each in sizes] or _DEFAULT_BLOCK_FACTORS
        scaled = [base * each for each in factors if each <= len(counts)]
        line = f"BlockSizes={','.join(map(str, scaled))}"
        if scaled != sizes:
            draft.changed(self.place, line, "the sizes must fit the blocks that were kept")
        return line


def read_topology(
    plugin: Setting, folder: SiteFolder, reader: Reader, draft: Draft
) -> Topology | None:
    kind = plugin.checked("text").lower().removeprefix("topology/")
    if kind not in _NAME_KEYS:
        is_flat = kind in ("none", "default", "flat")
        reason = "that is Slurm's default" if is_flat else "slxc converts only trees and blocks"
        draft.dropped(plugin.place, str(plugin), reason)
        return None
    if drop_if_lacking(f"TopologyPlugin=topology/{kind}", plugin.place, draft):
        return None
    if not (path := folder.file("topology.conf")):
        draft.dropped(plugin.place, str(plugin), "topology.conf is not in the folder")
        return None
    topology, places = Topology(kind, Place(folder.name(path))), {}
    for row in reader.rows(path):
        if name := _add_row(row, topology, draft):
            places[name.value] = name.place
    for branch, children in topology.branches.items():
        for child in (each for each in children if each not in places):
            raise places[branch].error(f"no SwitchName line describes {child}", "Add one.")
    return topology


def _add_row(row: Row, topology: Topology, draft: Draft) -> Setting | None:
    """Returns the name of the switch or block that it describes."""
    key, first = _NAME_KEYS[topology.kind], next(iter(row.values()))
    if topology.kind == "block" and first.key.lower() == "blocksizes":
        topology.block_sizes = _block_sizes(first)
        return None
    if first.key.lower() == "blocklevels":
        draft.dropped(first.place, first.key, "BlockSizes has taken its place")
        return None
    if not (name := row.get(key.lower())):
        raise first.place.error(f"it has no {key}", f"topology/{topology.kind} needs one.")
    if not re.fullmatch(r"[!-~]{1,64}", name.value) or re.search(r'[#\\"]', name.value):
        raise name.place.error(f"{key} must be a plain word of up to 64 characters")
    if name.value in topology.leaves or name.value in topology.branches:
        raise name.place.error(f"{name.value} was described before", "Remove one of the two.")
    if "switches" in row and ("nodes" in row or topology.kind == "block"):
        raise name.place.error(f"{name.value} cannot have Switches", "Give it only Nodes.")
    if "switches" in row:
        topology.branches[name.value] = hostlists.expand(row["switches"].value, name.place)
    else:
        nodes = row["nodes"].value if "nodes" in row else ""
        topology.leaves[name.value] = hostlists.expand(nodes, name.place)
    for lower in sorted(row.keys() - {key.lower(), "nodes", "switches"}):
        draft.dropped(name.place, row[lower].key, "it does not bear on where jobs run")
    return name


def _block_sizes(setting: Setting) -> list[int]:
    sizes = [int(setting._replace(value=each).checked("count")) for each in setting.items]
    if not sizes or 0 in sizes or any(each % sizes[0] for each in sizes):
        raise setting.place.error("BlockSizes must be multiples of the first, such as 18,36")
    return sizes
