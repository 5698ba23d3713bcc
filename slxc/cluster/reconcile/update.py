"""New files for a node that stays, and what has to read them again."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath

from slxc.archive import Entry, pack
from slxc.cluster import manifest, stamps
from slxc.cluster.manifest import Manifest
from slxc.cluster.node import Node
from slxc.cluster.reconcile import slurm_conf
from slxc.errors import SlxcError
from slxc.render.files import render

_SLURMS = ("/etc/slurm/*.conf", "/etc/slurm/*.yaml")
_READERS = {
    "munged": ["/etc/munge/*"],
    "mariadb": ["/etc/mysql/*", "/etc/slxc/mariadb.sql"],
    "slurmdbd": ["/etc/slurm/slurmdbd.conf"],
    "slurmctld": ["/etc/slxc/add-accounts", "/etc/slurm/jwt.key"],
    "slurmd": ["/etc/slxc/size"],
    "registry": ["/etc/slxc/registry/*"],
    "dockerd": ["/etc/docker/*"],
    "condor": ["/etc/condor/*"],
    "sshd": ["/etc/slxc/ssh/*", "/etc/ssh/*"],
}
# The steps of a node's init that can be repeated.
_PREPARATIONS = {
    "/usr/libexec/slxc/prepare-network": ["/etc/slxc/engine-managed/*", "/etc/slxc/neighbours"],
    "/usr/libexec/slxc/prepare-size": ["/etc/slxc/size"],
    "/usr/libexec/slxc/trust-authority": ["/usr/local/share/ca-certificates/slxc.crt"],
    "/etc/slxc/add-users": ["/etc/slxc/add-users"],
}
_SCRIPT = "run/slxc/update"
# All of the input is read first, so that the update is whole even if slxc is killed.
_RUN = f"""
exec 9>/run/slxc/update.lock; flock 9
cat >/run/slxc/update.tar; tar -xf /run/slxc/update.tar -C / {_SCRIPT}; exec sh -eu /{_SCRIPT}
"""


@dataclass(frozen=True)
class Update:
    old: Manifest
    new: Manifest
    files: list[Entry]
    attempted: Manifest
    """That of an update which failed part of the way, or else the old one."""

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

    def restarts(self, node: Node, *, will_reconfigure: bool) -> list[str]:
        has_old_settings = self.changes_slurm and not will_reconfigure
        return [
            daemon
            for daemon in node.daemons
            if self.matches(_READERS.get(daemon, ()))
            or (daemon in ("slurmctld", "slurmd") and has_old_settings)
            or (daemon == "slurmrestd" and self.changes_slurm)
        ]

    def install(
        self, node: Node, originals: list[Entry], *, to_stop: Sequence[str], to_reconfigure: bool
    ) -> None:
        """The daemons stay stopped, for the caller to start in their order."""
        paths = set(self.paths)
        restored = [each for each in originals if each.path in self.removed]
        in_homes = [PurePosixPath(p) for p in paths & set(self.new) if p.startswith("/home/")]
        facts = {
            "removed": sorted(self.removed, reverse=True),
            "restored": [each.path for each in restored if not each.is_folder],
            "in_homes": {str(each) for path in in_homes for each in [path, *path.parents[:-3]]},
            "preparations": [step for step, each in _PREPARATIONS.items() if self.matches(each)],
            "to_stop": to_stop,
            "to_reconfigure": to_reconfigure,
            "version": manifest.version_of(self.new),
            "stamps": stamps,
            "manifest": manifest,
        }
        files = [manifest.as_file(self.new, manifest.ATTEMPTED), *restored]
        files += [each for each in self.files if each.path in paths]
        files.append(Entry(_SCRIPT, render("update-node", facts).encode(errors="surrogateescape")))
        with pack(files) as archive:
            done = node._ask(["sh", "-ec", _RUN], archive)
        if not done.ok:
            raise SlxcError(f"cannot update the files of {node.name}", details=done.stderr)
