"""The site's partitions, over the nodes that were kept."""

from collections.abc import Mapping

from slxc.site import hostlists, keys
from slxc.site.draft import Draft, Table
from slxc.site.nodes import Kind
from slxc.site.settings import has_cloud, kept_value
from slxc.site.syntax import Row, Setting, rows_of
from slxc.spec.hostlist import fold
from slxc.spec.site import Partition

_KEPT = keys.by_key(
    {
        "number": """DefCpuPerGPU DefMemPerCPU DefMemPerGPU DefMemPerNode GraceTime MaxCPUsPerNode
            MaxCPUsPerSocket MaxMemPerCPU MaxMemPerNode MaxNodes OverTimeLimit Priority
            PriorityJobFactor PriorityTier""",
        "count": "MinNodes",
        "time": "DefaultTime MaxTime",
        "switch": "DisableRootJobs ExclusiveTopo ExclusiveUser Hidden LLN ReqResv RootOnly",
        "text": """AllowAccounts AllowGroups AllowQos Alternate DenyAccounts DenyQos OverSubscribe
            PreemptMode QOS SelectTypeParameters Shared State TRESBillingWeights""",
    }
)
_POWER = keys.by_key({"number": "SuspendTime", "switch": "PowerDownOnIdle"})
_USED = keys.by_key({"used": "PartitionName Nodes Default"})
_DROPPED = keys.by_key(
    {
        "any of the cluster's nodes may submit jobs": "AllocNodes",
        keys.NO_HARDWARE: "CpuBind",
        keys.OWN_POWER: "ResumeTimeout SuspendTimeout",
    }
)


class Partitions:
    def __init__(self, rows: list[Row], nodes: Mapping[str, Kind], draft: Draft) -> None:
        self._draft = draft
        self._sets = {"ALL": set(nodes)}
        self._nodes = nodes
        for row in rows_of(rows, "nodeset"):
            feature = row["feature"].value if "feature" in row else None
            having = {name for name, kind in nodes.items() if feature in kind.features}
            self._sets[row["nodeset"].value] = having | self._members(row.get("nodes"))

        self._rows: dict[str, Row] = {}
        for row in rows_of(rows, "partitionname"):
            name = row["partitionname"].value
            self._rows[name] = self._rows.get(name, {}) | row
        members = {name: self._members(row.get("nodes")) for name, row in self._rows.items()}
        for name in [name for name in members if not members[name]]:
            setting = self._rows.pop(name)["partitionname"]
            draft.dropped(setting.place, str(setting), "it has no nodes")

        marked = [name for name, row in self._rows.items() if _is_on(row, "default")]
        ranked = sorted(self._rows, key=lambda name: self._rank(name, marked[-1:]))
        self._default = next(iter(marked[-1:] + ranked), None)
        self.members = {name: members[name] for name in ranked}
        """With the partition that an ordinary job is likeliest to get into first."""
        if ranked and not marked:
            place = self._rows[ranked[0]]["partitionname"].place
            draft.changed(place, f"{ranked[0]} is the default", "the site has no default partition")

    def add(self, kept: Mapping[str, str]) -> Table | None:
        """Returns the one for the first job."""
        self._drop_empty(kept)
        tables = {}
        for name, row in self._rows.items():
            names = [kept[each] for each in kept if each in self.members[name]]
            table: Table = {"name": name, "nodes": fold(names)}
            table |= {"default": True} if name == self._default else {}
            table["conf"] = self._conf(row, len(names))
            tables[name] = row["partitionname"].place.check(Partition, table)
            self._draft.append("partitions", table)
        return next((tables[name] for name in self.members if self._is_open(name)), None)

    def _drop_empty(self, kept: Mapping[str, str]) -> None:
        for name in [name for name, nodes in self.members.items() if nodes.isdisjoint(kept)]:
            del self.members[name]
            setting = self._rows.pop(name)["partitionname"]
            self._draft.dropped(setting.place, str(setting), "--max-nodes leaves it no node")
        if self.members and self._default not in self.members:
            self._default = next(iter(self.members))
            place = self._rows[self._default]["partitionname"].place
            self._draft.changed(place, f"{self._default} is the default", "the site's was dropped")

    def _members(self, setting: Setting | None) -> set[str]:
        members: set[str] = set()
        for name in hostlists.expand(setting.value, setting.place) if setting else ():
            if name in self._nodes:
                members.add(name)
            elif (named := self._sets.get("ALL" if name.upper() == "ALL" else name)) is not None:
                members |= named
            elif setting:
                raise setting.place.error(f"no NodeName or NodeSet line describes {name}")
        return members

    def _is_open(self, name: str) -> bool:
        row = self._rows[name]
        is_up = "state" not in row or row["state"].value.upper() == "UP"
        groups = row["allowgroups"].items if "allowgroups" in row else []
        is_closed = _is_on(row, "rootonly") or _is_on(row, "reqresv") or groups == ["root"]
        return is_up and not is_closed

    def _rank(self, name: str, default: list[str]) -> tuple[bool, ...]:
        row = self._rows[name]
        return not self._is_open(name), name not in default, _is_on(row, "hidden")

    def _conf(self, row: Row, node_count: int) -> Table:
        conf: Table = {}
        kept = _KEPT | (_POWER if has_cloud(self._draft) else {})
        has_topology = "TopologyPlugin" in self._draft.section("slurm", "conf")
        for lower, setting in row.items():
            if lower == "exclusivetopo" and not has_topology:
                self._draft.dropped(setting.place, setting.key, "the cluster has no topology")
            elif lower in kept and setting.value:
                key, form = kept[lower]
                if value := kept_value(key, form, setting, self._draft):
                    conf[key] = value
            elif lower in _POWER:
                self._draft.dropped(setting.place, setting.key, keys.NO_CLOUD)
            elif lower in _DROPPED:
                self._draft.dropped(setting.place, *_DROPPED[lower])
            elif lower not in (known := _KEPT | _USED | _DROPPED):
                reason = keys.why_unknown(lower, known, self._draft.release)
                self._draft.dropped(setting.place, setting.key, reason)
        if int(conf.get("MinNodes", 0)) > node_count:
            subject = f"{row['minnodes']} of {row['partitionname'].value} is {node_count}"
            self._draft.changed(row["minnodes"].place, subject, "the partition has no more nodes")
            conf["MinNodes"] = str(node_count)
        if "Alternate" in conf and conf["Alternate"] not in self._rows:
            self._draft.dropped(row["alternate"].place, "Alternate", "that partition is not kept")
            del conf["Alternate"]
        return conf


def _is_on(row: Row, key: str) -> bool:
    return key in row and row[key].is_on
