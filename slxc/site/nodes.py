"""The site's nodes, each with what a simulated one can keep of it."""

import re
from dataclasses import dataclass, field, replace

from slxc.site import hostlists, keys
from slxc.site.draft import Draft, Place, Table
from slxc.site.resources import Resource, parse_resources, resource_keys
from slxc.site.syntax import Row, rows_of
from slxc.spec.hostlist import fold
from slxc.spec.nodes import NodeGroup
from slxc.spec.values import MIN_MEMORY_MIB

_KEPT = keys.by_key(
    {"count": "Boards Sockets SocketsPerBoard CoresPerSocket ThreadsPerCore TmpDisk Weight"}
)
_USED = keys.by_key({"used": "NodeName CPUs Procs RealMemory MemSpecLimit Gres Feature Features"})
_KEPT_STATES = ("state=unknown", "state=idle", "state=cloud")
_DROPPED = keys.by_key(
    {
        "the cluster has its own hosts and ports": "NodeAddr NodeHostname BcastAddr Port",
        "every node starts in service": "State Reason",
        keys.NO_HARDWARE: """CoreSpecCount CpuSpecList CpuBind TRESWeights
            RestrictedCoresPerGPU""",
    }
)


@dataclass(frozen=True)
class Kind:
    """Equal for nodes that Slurm cannot tell apart."""

    cpus: int
    memory: int
    resources: tuple[Resource, ...]
    features: tuple[str, ...]
    conf: tuple[tuple[str, int], ...]
    place: Place = field(compare=False)
    is_cloud: bool = False

    def group(self, names: list[str], draft: Draft, per_container: int = 1) -> Table:
        table: Table = {"names": fold(names)}
        table |= {"per_container": per_container} if per_container > 1 else {}
        table |= {"cpus": self.cpus, "memory": size(self.memory)}
        table |= resource_keys(list(self.resources), self.place, draft)
        table |= {"cloud": True} if self.is_cloud else {}
        table |= {"features": list(self.features), "conf": dict(self.conf)}
        return self.place.check(NodeGroup, table)


def size(mebibytes: int) -> str:
    return f"{mebibytes}M" if mebibytes % 1024 else f"{mebibytes >> 10}G"


def read_nodes(rows: list[Row], gpu_types: dict[str | None, str], draft: Draft) -> dict[str, Kind]:
    nodes: dict[str, Kind] = {}
    for row in rows_of([_with_one_spelling(each) for each in rows], "nodename"):
        kind, place = _kind(row, draft), row["nodename"].place
        typed: dict[str, Kind] = {}
        for name in hostlists.expand(row["nodename"].value, place):
            if name in nodes:
                raise place.error(f"{name} was described before, at {nodes[name].place}")
            gpu_type = gpu_types.get(name) or gpu_types.get(None, "")
            nodes[name] = typed.get(gpu_type) or typed.setdefault(gpu_type, _typed(kind, gpu_type))
        if len(nodes) > hostlists.MAX_SITE_NODES:
            raise place.error(f"the site has more than {hostlists.MAX_SITE_NODES} nodes")
    return nodes


def _with_one_spelling(row: Row) -> Row:
    """Or a DEFAULT line's Feature would outlast a node's Features."""
    aliases = {"feature": "features", "procs": "cpus"}
    return {aliases.get(key, key): each for key, each in row.items() if aliases.get(key) not in row}


def _typed(kind: Kind, gpu_type: str) -> Kind:
    """Slurm ignores gres.conf's type if slurm.conf gives none."""
    typed = (
        each._replace(type=gpu_type, shows_type=False)
        if each.name == "gpu" and not each.type
        else each
        for each in kind.resources
    )
    return replace(kind, resources=tuple(typed))


def _kind(row: Row, draft: Draft) -> Kind:
    def count(key: str, default: int = 1) -> int:
        return int(row[key].checked("count")) if key in row else default

    for key, setting in row.items():
        if key in _DROPPED and str(setting).lower() not in _KEPT_STATES:
            draft.dropped(setting.place, *_DROPPED[key])
        elif key not in (known := _KEPT | _USED | _DROPPED):
            draft.dropped(setting.place, setting.key, keys.why_unknown(key, known, draft.release))

    place = row["nodename"].place
    sockets = count("socketsperboard", 0) * count("boards") or count("sockets", count("boards"))
    cpus = count("cpus", sockets * count("corespersocket") * count("threadspercore"))
    memory = count("realmemory") - count("memspeclimit", 0)
    if "memspeclimit" in row:
        draft.changed(
            row["memspeclimit"].place, "MemSpecLimit", "it is taken off the node's memory"
        )
    if memory < MIN_MEMORY_MIB:
        memory = max(2, cpus) << 10
        draft.changed(
            place, "RealMemory", "it is missing or tiny, so a node has 1 GiB for each CPU"
        )
    gres = row.get("gres")
    resources = parse_resources(gres.value, gres.place) if gres else []
    conf = {name: count(key) for key, (name, _) in _KEPT.items() if key in row}
    features, is_cloud = _features(row, draft), str(row.get("state")).lower() == "state=cloud"
    return Kind(cpus, memory, tuple(resources), features, tuple(conf.items()), place, is_cloud)


def _features(row: Row, draft: Draft) -> tuple[str, ...]:
    if not (setting := row.get("features")):
        return ()
    setting.checked("text")
    kept = [each for each in setting.items if re.fullmatch(r"[A-Za-z0-9][\w.-]{0,63}", each)]
    for each in setting.items:
        if each not in kept:
            draft.dropped(setting.place, each, "a feature has only letters, digits, _, . and -")
    return tuple(dict.fromkeys(kept))
