"""How the files of a node differ from the spec's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.nodes.manifest import Manifest
from slxc.nodes.volumes import is_on_volume
from slxc.reconcile import slurm_conf
from slxc.services import Daemon

_SLURMS = ("/etc/slurm/*.conf", "/etc/slurm/*.yaml", LAYOUT.served_version)


@dataclass(frozen=True)
class FileChanges:
    old: Manifest
    attempted: Manifest
    """That of an update which failed part of the way, or else the old one."""
    new: Manifest
    files: tuple[Entry, ...]

    @cached_property
    def paths(self) -> list[str]:
        """Those that are added, changed or removed."""
        return [
            path
            for path in self.new | self.old | self.attempted
            if not self.new.get(path) == self.old.get(path) == self.attempted.get(path)
        ]

    @cached_property
    def removed(self) -> set[str]:
        return set(self.paths) - set(self.new)

    @cached_property
    def changes_slurm(self) -> bool:
        return self.matches([*_SLURMS, *slurm_conf.whole(self.files)[0]])

    def matches(self, patterns: Sequence[str]) -> bool:
        return any(fnmatchcase(path, each) for path in self.paths for each in patterns)

    def restarts(self, daemon: Daemon, *, will_reconfigure: bool) -> bool:
        is_told = will_reconfigure and daemon.takes_reconfigure
        has_old_settings = daemon.reads_slurm_conf and self.changes_slurm and not is_told
        return has_old_settings or self.matches(daemon.reads)

    def on_volumes(self) -> "FileChanges":
        """Only those that outlive the node."""

        def with_the_rest_unchanged(manifest: Manifest) -> Manifest:
            on_root = {path: each for path, each in self.old.items() if not is_on_volume(path)}
            return on_root | {path: each for path, each in manifest.items() if is_on_volume(path)}

        return replace(
            self,
            attempted=with_the_rest_unchanged(self.attempted),
            new=with_the_rest_unchanged(self.new),
        )
