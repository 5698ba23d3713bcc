"""What has to be done, found without changing anything."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from slxc.archive import Entry
from slxc.backends import ClusterState
from slxc.cluster import fault_log, manifest
from slxc.cluster.blueprint import Blueprint
from slxc.cluster.cluster import Cluster
from slxc.cluster.node import Node
from slxc.cluster.reconcile import slurm_conf
from slxc.cluster.reconcile.update import Update
from slxc.cluster.setup import scripts_of
from slxc.cluster.software.builder import BUILDERS
from slxc.cluster.stamps import CONFIGURATION, IDENTITY, Stamps, stamps_of, stamps_of_stopped
from slxc.parallel import in_parallel
from slxc.spec import ANY_RELEASE, CONTROLLER
from slxc.spec.hostlist import fold

# Since then, a reconfigure has the daemons execute themselves again, and so takes any change.
_FULL_RECONFIGURE = "23.11"
_MOST_PATHS = 4


@dataclass
class Plan:
    cluster: Cluster
    state: ClusterState
    record: str
    blueprint: Blueprint
    stamps: dict[str, Stamps] = field(default_factory=dict)
    """Of each node that has ever been started."""
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    replaced: list[str] = field(default_factory=list)
    updates: dict[str, Update] = field(default_factory=dict)
    """Also that of a node which is replaced."""
    slurm_confs: tuple[str, str] = ("", "")
    """The controller's old one and its new one, if they differ."""
    manifests: manifest.Manifests = field(default_factory=manifest.Manifests)

    def node(self, name: str) -> Node:
        """Also one that the spec no longer has."""
        cluster = self.cluster
        return cluster._nodes.get(name) or Node(cluster._backend, cluster.name, name)

    def runs(self, name: str) -> bool:
        return self.state.nodes.get(name) == "running"

    def files(self, name: str) -> list[Entry]:
        files = self.blueprint.files(name)
        # The first format's nodes have hardware addresses that the engine chose.
        return [each for each in files if self.state.format > 1 or "neighbours" not in each.path]

    @property
    def kept(self) -> list[str]:
        leaving = {*self.removed, *self.replaced}
        return [name for name in self.stamps if name not in leaving]

    @property
    def disturbed(self) -> list[str]:
        """No job outlives what happens to these."""
        resized = [name for name, each in self.updates.items() if each.matches(["/etc/slxc/size"])]
        return [*self.removed, *self.replaced, *resized]

    @property
    def changes_vital_settings(self) -> bool:
        old, new = map(slurm_conf.vital_settings, self.slurm_confs)
        return old != new

    @property
    def will_reconfigure(self) -> bool:
        release, update = self.blueprint.spec.slurm.release, self.updates.get(CONTROLLER)
        is_able = release != ANY_RELEASE and release >= _FULL_RECONFIGURE
        is_able = is_able and not self.changes_vital_settings
        return bool(is_able and update and update.changes_slurm and CONTROLLER not in self.replaced)

    def restarts(self, name: str) -> list[str]:
        return self.updates[name].restarts(self.node(name), will_reconfigure=self.will_reconfigure)

    def describe(self) -> Iterator[str]:
        yield from (f"undo the fault: {each}" for each in fault_log.in_force(self.state))
        kept = self.kept
        stopped = [name for name in kept if self.state.nodes[name] == "stopped"]
        actions = {"remove": self.removed, "replace": self.replaced, "add": self.added}
        actions["start"] = stopped
        for name in kept:
            for daemon in self.stamps[name].stopped_daemons:
                actions.setdefault(f"start {daemon} on", []).append(name)
        updated = [name for name in kept if name in self.updates]
        for name in updated:
            paths = [each.replace("/slxc/engine-managed", "") for each in self.updates[name].paths]
            # slxc's own files only follow from the spec, so they come last.
            paths.sort(key=lambda path: path.startswith("/etc/slxc/"))
            actions.setdefault(f"update {some_of(paths) or 'files'} on", []).append(name)
        for name in updated:
            for daemon in self.restarts(name):
                actions.setdefault(f"restart {daemon} on", []).append(name)
        for script in scripts_of(self.blueprint.spec):
            due = [n for n in kept if self.runs(n) and script.is_due(n, self.stamps[n].versions)]
            actions.setdefault(f"run {script.table.source.name} on", []).extend(due)
        yield from (f"{action} {fold(names)}" for action, names in actions.items() if names)
        if self.will_reconfigure:
            yield "reconfigure Slurm"


def plan_for(cluster: Cluster, state: ClusterState, record: str, blueprint: Blueprint) -> Plan:
    plan = Plan(cluster, state, record, blueprint)
    started = started_nodes(state)

    def inspect(name: str) -> Stamps:
        return (stamps_of if plan.runs(name) else stamps_of_stopped)(plan.node(name))

    plan.stamps = dict(zip(started, in_parallel(inspect, started), strict=True))
    wanted = blueprint.spec.hostnames
    plan.added = [name for name in wanted if name not in plan.stamps]
    plan.removed = [name for name in started if name not in wanted]
    # One with no stamp is of the first format, or was stopped before it had unpacked its files.
    comparable = [n for n in wanted if n in plan.stamps and IDENTITY in plan.stamps[n].versions]
    plan.replaced = [
        name
        for name in comparable
        if plan.stamps[name].versions[IDENTITY] != blueprint.identity(name)
    ]

    def compare(name: str) -> None:
        new = plan.manifests.of(files := plan.files(name))
        if plan.stamps[name].versions.get(CONFIGURATION) != manifest.version_of(new):
            old, attempted = manifests_in(plan.node(name))
            plan.updates[name] = Update(old, new, files, attempted)

    in_parallel(compare, comparable)
    if (update := plan.updates.get(CONTROLLER)) and update.changes_slurm:
        plan.slurm_confs = (
            _slurm_conf_of(cluster.controller, update),
            slurm_conf.whole(update.files)[1],
        )
    return plan


def manifests_in(node: Node) -> tuple[manifest.Manifest, manifest.Manifest]:
    """The node's own, and that of the last update that was begun."""
    found = node._read_all([manifest.PATH, manifest.ATTEMPTED])
    old = found.get(manifest.PATH, b"{}")
    return json.loads(old), json.loads(found.get(manifest.ATTEMPTED) or old)


def _slurm_conf_of(controller: Node, update: Update) -> str:
    """With those of its included files that slxc gave it."""
    patterns = slurm_conf.whole([Entry(slurm_conf.PATH, controller._read(slurm_conf.PATH))])[0]
    paths = [path for path in update.old if any(fnmatchcase(path, each) for each in patterns)]
    return slurm_conf.whole([Entry(path, controller._read(path)) for path in paths])[1]


def started_nodes(state: ClusterState) -> list[str]:
    """The controller first."""
    names = [n for n, each in state.nodes.items() if each != "new" and not n.startswith(BUILDERS)]
    return sorted(names, key=lambda name: (name != CONTROLLER, name))


def some_of(words: list[str]) -> str:
    more = f" and {len(words) - _MOST_PATHS} more" if len(words) > _MOST_PATHS else ""
    return ", ".join(words[:_MOST_PATHS]) + more
