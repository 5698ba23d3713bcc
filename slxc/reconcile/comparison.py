"""What becomes of each node."""

from functools import cached_property

from slxc.backends import volume_key
from slxc.layout import LAYOUT
from slxc.reconcile import slurm_conf
from slxc.reconcile.file_changes import FileChanges
from slxc.reconcile.release_changes import ReleaseChange, release_changes
from slxc.reconcile.repacking import Repacking, repacking
from slxc.reconcile.wanted import Wanted
from slxc.services import Role
from slxc.spec import ANY_RELEASE
from slxc.spec.accounting import Accounting
from slxc.spec.releases import release_named
from slxc.state.observed import Observed
from slxc.state.record import NodeRecord, Record


class Comparison:
    def __init__(self, wanted: Wanted, observed: Observed) -> None:
        self.wanted, self.observed, self.controller = wanted, observed, wanted.controller.name
        found = observed.nodes
        self.added = [name for name in wanted.nodes if name not in found]
        self.removed = [name for name in found if name not in wanted.nodes]
        self.kept, self.replaced = list[str](), list[str]()
        for name in (name for name in wanted.nodes if name in found):
            stays = not found[name].failure and wanted.keeps(name, found[name].fingerprints)
            (self.kept if stays else self.replaced).append(name)
        self.changes = {
            name: FileChanges(files.manifest, files.attempted, node.manifest, node.files)
            for name, node in wanted.nodes.items()
            if name in found and (files := found[name].files)
        }
        """Also those of nodes that are replaced."""
        self.updated = [name for name in self.kept if name in self.changes]

    @cached_property
    def control_nodes(self) -> list[str]:
        return list(self.wanted.spec.control_nodes)

    def runs(self, name: str) -> bool:
        return name in self.observed.nodes and self.observed.nodes[name].state == "running"

    def has_volume(self, path: str, node: str | None = None) -> bool:
        return volume_key(path, node) in self.observed.volumes

    @cached_property
    def has_queue(self) -> bool:
        """Whether there may be jobs. A lost controller's queue stays on its volume."""
        is_there = self.controller in self.observed.nodes
        return is_there or self.has_volume(LAYOUT.data_volume, self.controller)

    @cached_property
    def release_changes(self) -> list[ReleaseChange]:
        return release_changes(self.wanted, self.observed) if self.has_queue else []

    @cached_property
    def disturbed(self) -> list[str]:
        """No job outlives what happens to these."""
        resized = [name for name in self.updated if self.changes[name].matches([LAYOUT.size])]
        return [*self.removed, *self.replaced, *resized]

    @cached_property
    def present_places(self) -> Record:
        """With the nodes that each pack has. After an `up` that failed, the record is ahead."""
        record = self.observed.record or self.wanted.record
        packs = {
            name: NodeRecord(roles=(Role.COMPUTE,), packed=each.packed)
            for name, each in self.observed.nodes.items()
            if each.packed
        }
        others = {name: each for name, each in record.nodes.items() if name not in packs}
        return record.model_copy(update={"nodes": others | packs})

    @cached_property
    def repacking(self) -> Repacking:
        return repacking(self.present_places, self.wanted.record)

    @cached_property
    def slurm_confs(self) -> tuple[str, str]:
        """The controller's old one and its new one. Both are empty if the old one is not known."""
        if self.observed.slurm_conf is None:
            return "", ""
        return self.observed.slurm_conf, slurm_conf.whole(self.wanted.controller.files)[1]

    @cached_property
    def changes_vital_settings(self) -> bool:
        old, new = map(slurm_conf.vital_settings, self.slurm_confs)
        # A job's SLURM_CONF names the file that its node had when it started.
        has_moved = any(
            (LAYOUT.conf_servers in each.old) != (LAYOUT.conf_servers in each.new)
            for each in self.changes.values()
        )
        return old != new or has_moved

    @cached_property
    def will_reconfigure(self) -> bool:
        releases = {node.release for node in self.wanted.nodes.values()}
        is_able = ANY_RELEASE not in releases and release_named(min(releases)).reconfigures_fully
        has_news = self.controller in self.updated and self.changes[self.controller].changes_slurm
        return is_able and has_news and not self.changes_vital_settings

    @cached_property
    def old_accounting(self) -> Accounting | None:
        record = self.observed.record
        table = record.settings.get("services", {}).get("accounting") if record else None
        return None if table is None else Accounting.model_validate(table)

    @cached_property
    def keeps_database(self) -> bool:
        """Whether it has accounting before and after, with the same slurmdbd."""
        old, new = self.old_accounting, self.wanted.spec.services.accounting
        return bool(old and new and old.join == new.join)

    def restarts(self, name: str) -> tuple[str, ...]:
        """The daemons that have to read the new files of a node that stays."""
        if name not in self.changes:
            return ()
        return tuple(
            daemon.name
            for daemon in self.wanted.nodes[name].daemons
            if self.changes[name].restarts(daemon, will_reconfigure=self.will_reconfigure)
        )

    def changes_key(self, key: str) -> bool:
        """Of cluster.toml, since the record was made. Without a record, any may have."""
        old, new = self.observed.record, self.wanted.record
        return not old or any(
            before.get(key) != now.get(key)
            for before, now in [(old.settings, new.settings), (old.contents, new.contents)]
        )
