"""A cluster in memory, on which actions do what they would on a real one.

It knows nothing of what an action says that it loses, so a test can compare the two.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from slxc.backends import volume_key
from slxc.nodes.identity import _version_1, identity_of
from slxc.nodes.manifest import version_of
from slxc.nodes.volumes import folder_on_volume, is_on_volume, is_shared
from slxc.reconcile import slurm_conf
from slxc.reconcile.actions import cluster, containers, daemons, files, releases
from slxc.state.observed import Observed, ObservedFiles, ObservedNode

DATA = "/var/lib/slxc"


class Contents(NamedTuple):
    holds: str
    birth: object
    """A copy has the same."""


@dataclass
class Container:
    fingerprints: dict
    manifest: dict
    slurm_conf: str
    made_from: object
    state: str = "new"
    stopped_daemons: set = field(default_factory=set)
    is_connected: bool = True
    is_broken: bool = False
    release_changes: tuple = ()
    packed: tuple = ()
    users_files: set = field(default_factory=set)
    data: dict = field(default_factory=dict)
    """What it has in its own files for lack of a data volume: each folder with what it holds."""


class ModelCluster:
    def __init__(self):
        self.record, self.nodes, self.jobs = None, {}, []
        self.volumes, self.handed_over = set(), {}
        self.data, self.users_files_on_volumes = {}, set()
        self.earlier_releases, self.given_up = {}, set()

    def possessions(self):
        """What a user would miss, each as the words that name it, with its node."""
        found = {(path, name) for name, node in self.nodes.items() for path in node.users_files}
        found |= self.users_files_on_volumes
        places = [self.data, self.handed_over, *(node.data for node in self.nodes.values())]
        found |= {
            data
            for each in places
            for folder, data in each.items()
            if data.holds and (folder, data) not in self.given_up
        }
        return found | {(f"job {job.id} of", "") for job in self.jobs}

    def write(self, name, path):
        if is_on_volume(path):
            self.users_files_on_volumes.add(self._place(name, path))
        else:
            self.nodes[name].users_files.add(path)

    def remove_data_volume(self, name):
        """Makes it a node of format 2."""
        self.nodes[name].data, self.data = self.data, {}
        self.volumes.remove(volume_key(DATA, name))
        self.nodes[name].fingerprints["identity"] = _version_1(self.nodes[name].made_from)

    def observe(self, wanted):
        started = {name: node for name, node in self.nodes.items() if node.state != "new"}
        nodes = {name: self._observe(name, wanted) for name in started}
        controller = nodes.get("ctl")
        answers = controller and controller.state == "running" and controller.is_connected
        return Observed(
            3,
            self.record,
            nodes,
            unstarted=tuple(set(self.nodes) - set(started)),
            volumes=frozenset(self.volumes),
            slurm_conf=self.nodes["ctl"].slurm_conf if controller and controller.files else None,
            jobs=tuple(self.jobs) if answers and not controller.failure else None,
            handed_over=frozenset(["ctl"] if self.handed_over else []),
            earlier_releases=self.earlier_releases,
        )

    def _observe(self, name, wanted):
        node = self.nodes[name]
        runs, stays = node.state == "running", wanted.keeps(name, node.fingerprints)
        if node.is_broken:
            return ObservedNode(node.state, is_connected=node.is_connected, failure="it is broken")
        found = None
        if not stays or wanted.has_other_files(name, node.fingerprints):
            new = wanted.nodes[name].manifest if name in wanted.nodes else {}
            changing = [p for p in {*node.manifest, *new} if node.manifest.get(p) != new.get(p)]
            edited = [
                path
                for path in sorted(changing)
                if path in node.users_files
                or self._place(name, path) in self.users_files_on_volumes
                or (is_on_volume(path) and not runs)
            ]
            written = sorted(node.users_files) if runs and not stays else []
            found = ObservedFiles(node.manifest, node.manifest, tuple(edited), tuple(written), runs)
        stopped = tuple(sorted(node.stopped_daemons)) if runs else ()
        packed = node.packed if found else ()
        return ObservedNode(
            node.state,
            dict(node.fingerprints),
            stopped,
            (),
            found,
            node.is_connected,
            packed=packed,
        )

    def perform(self, action, wanted):
        match action:
            case containers.RemoveLeftovers(names):
                for name in names:
                    del self.nodes[name]
            case containers.Reconnect(names):
                for name in names:
                    self.nodes[name].is_connected = True
            case (
                containers.Start(names)
                | containers.Thaw(names)
                | containers.StartReplacements(names)
            ):
                for name in names:
                    self._start(name, wanted)
            case containers.Remove(old):
                for each in old:
                    self._hand_over(each)
                    del self.nodes[each.name]
            case containers.Replace(old, new):
                for each in old:
                    self._hand_over(each)
                    del self.nodes[each.name]
                for each in new:
                    self._create(each, wanted)
            case containers.Add(new):
                for each in new:
                    self._create(each, wanted)
                    self._start(each.name, wanted)
            case files.UpdateFiles(updates):
                for each in updates:
                    self._update(each)
                    self.nodes[each.node].packed = wanted.record.nodes[each.node].packed
            case daemons.StartDaemons(stopped, restarted, unknown):
                for name, started in [*stopped.items(), *restarted.items()]:
                    self.nodes[name].stopped_daemons -= set(started)
                for name in unknown:
                    self.nodes[name].stopped_daemons.clear()
            case daemons.Reconfigure():
                del self.nodes["ctl"].fingerprints["reconfigure"]
            case cluster.SaveRecord(record):
                self.record = record
            case cluster.EndJobs(names, _):
                # A node that was found missing has lost its jobs already.
                self.jobs = [job for job in self.jobs if job.nodes.isdisjoint(names)]
            case containers.Repack(change, _):
                self.jobs = [job for job in self.jobs if job.nodes.isdisjoint(change.leaving)]
            case cluster.RunScript(script, names):
                for name in names:
                    self.nodes[name].fingerprints[script.fingerprint] = "done"
            case releases.BeginReleaseChange(changes, earlier):
                self.earlier_releases = earlier
                gone = {each.folder_of(each.earlier) for each in changes if each.starts_afresh}
                gone |= {each.folder_of(each.present) for each in changes if each.is_abandoned}
                places = [self.data, self.handed_over, *(n.data for n in self.nodes.values())]
                self.given_up |= {(f, each[f]) for each in places for f in gone if f in each}
            case releases.FinishReleaseChange(kept):
                self.earlier_releases, self.given_up = {}, set()
                self.data = {
                    f: d for f, d in self.data.items() if kept.get(f.split("-")[0], f) == f
                }
            case cluster.CancelReadyJob():
                pass
            case (
                containers.Build()
                | daemons.AwaitDaemons()
                | daemons.Confirm()
                | files.Reload()
                | cluster.ReturnToService()
            ):
                pass
            case _:
                raise AssertionError(f"the model does not know {action}")

    def _place(self, name, path):
        return path, "" if is_shared(path) else name

    def _overwrite(self, name, paths):
        self.users_files_on_volumes -= {self._place(name, path) for path in paths}

    def _hand_over(self, old):
        node, names = self.nodes[old.name], {each.name for each in old.handed_over}
        self._overwrite(old.name, old.changes.paths if old.changes else ())
        self.handed_over |= {f: holds for f, holds in node.data.items() if f.split("-")[0] in names}

    def _create(self, arrival, wanted):
        node = wanted.nodes[arrival.name]
        self.volumes |= {volume_key(*each) for each in node.container.volumes.items()}
        self._overwrite(node.name, arrival.overwritten)
        for each in arrival.discarded:
            self.data.pop(each.folder, None)
        for each in (each for each in arrival.release_changes if each.is_abandoned):
            self.data.pop(each.folder_of(each.present), None)
        fingerprints = {"identity": identity_of(node), "configuration": node.configuration}
        fingerprints |= {"release": node.release, "image": "image"}
        conf = slurm_conf.whole(node.files)[1]
        self.nodes[node.name] = Container(fingerprints, node.manifest, conf, node)
        self.nodes[node.name].release_changes = arrival.release_changes
        self.nodes[node.name].packed = wanted.record.nodes[node.name].packed

    def _start(self, name, wanted):
        node, spec = self.nodes[name], wanted.nodes[name]
        if node.state == "new" and name == "ctl":
            self.data, self.handed_over = self.data | self.handed_over, {}
        for each in node.release_changes if node.state == "new" else ():
            if each.is_upgrade and (earlier := self.data.get(each.folder_of(each.earlier))):
                self.data.setdefault(each.folder_of(each.wanted), earlier)
        for each in spec.data if node.state == "new" else ():
            release = each.release_of and wanted.record.release_of(each.release_of)
            self.data.setdefault(folder_on_volume(each, release), Contents(each.holds, object()))
        if node.state != "frozen":
            node.stopped_daemons.clear()
        node.state = "running"

    def _update(self, update):
        node, changes = self.nodes[update.node], update.changes
        assert node.state == "running"
        node.users_files -= set(changes.paths)
        self._overwrite(update.node, changes.paths)
        node.manifest, node.slurm_conf = changes.new, slurm_conf.whole(changes.files)[1]
        node.stopped_daemons |= set(update.to_stop)
        node.fingerprints["configuration"] = version_of(changes.new)
        if update.needs_reconfigure:
            node.fingerprints["reconfigure"] = "pending"
