"""The files on a node that a plan would destroy, and that no spec can bring back."""

import hashlib
import os

from slxc.cluster.blueprint import is_on_volume, is_shared
from slxc.cluster.manifest import RESTORED, Manifest, content_hash
from slxc.cluster.node import Node
from slxc.cluster.reconcile.plan import Plan, manifests_in, some_of
from slxc.cluster.reconcile.update import Update

# The volumes stay, and these hold only what daemons and slxc write.
_NOT_THE_USERS = (
    *("/etc/group*", "/etc/gshadow*", "/etc/host*", "/etc/passwd*", "/etc/shadow*", "/etc/sub?id*"),
    *("/etc/.pwd.lock", "/etc/ld.so.cache", "/etc/resolv.conf", "/etc/slxc", "/etc/ssl/certs"),
    *("/etc/sudoers.d/slxc", "/opt/slxc", "/usr/local/lib/slurm", "/var/cache", "/var/log"),
    *("/var/lib/condor", "/var/lib/docker-registry", "/var/lib/mysql", "/var/lib/nginx"),
    *("/var/lib/munge", "/var/lib/sudo", "/var/spool/slurm*", "*/__pycache__", "/root/.*_history"),
)
_WRITTEN = ("!", "-type", "d", "-cnewer", "/etc/slxc/born", "-print0")


def lost_files(plan: Plan, name: str) -> str:
    node, is_leaving = plan.node(name), name in plan.removed or name in plan.replaced
    if not (update := plan.updates.get(name)):
        old, attempted = manifests_in(node)
        update = Update(old, old, [], attempted)
    known = [update.old, update.new, update.attempted]
    at_risk = [path for path in update.paths if path in update.old or is_on_volume(path)]
    if not plan.runs(name):
        return _of_stopped(node, at_risk, known, is_leaving=is_leaving)

    if is_leaving:
        at_risk += [path for path in update.old if not is_shared(path)]
        pruned = [word for path in _NOT_THE_USERS for word in ("-path", path, "-prune", "-o")]
        written = _paths_from(node, ["find", "/", "-xdev", *pruned, *_WRITTEN], [])
        lost = _edited(node, at_risk, known) + [each for each in written if each not in update.old]
        return some_of(sorted(set(_without_restored(node, lost))))
    # A new file may take the place of the image's, but not of one that was written since.
    find = ["xargs", "-0r", "sh", "-c", f'find "$@" -maxdepth 0 {" ".join(_WRITTEN)}', "find"]
    at_risk += _paths_from(node, find, [path for path in update.paths if path not in at_risk])
    lost = _without_restored(node, _edited(node, at_risk, known))
    return f"your edits to {some_of(lost)}" if lost else ""


def _of_stopped(node: Node, paths: list[str], known: list[Manifest], *, is_leaving: bool) -> str:
    """Its files can be read one by one, but for those on volumes."""

    def may_be_edited(path: str) -> bool:
        if is_on_volume(path):
            return True
        content = node._read(path)
        return bool(content) and hashlib.sha256(content).hexdigest() not in _hashes(path, known)

    files = [path for path in _files_among(paths, known) if may_be_edited(path)]
    leaving = ["any files of yours outside the volumes"] if is_leaving else []
    return " and ".join([*([f"any edits to {some_of(files)}"] if files else []), *leaving])


def _edited(node: Node, paths: list[str], known: list[Manifest]) -> list[str]:
    """Those whose content is neither what slxc put there nor what it is about to."""
    command = ["xargs", "-0r", "sha256sum", "--zero", "--"]
    lines = _paths_from(node, command, _files_among(paths, known))
    hashes = (line.partition("  ") for line in lines)
    return [path for found, _, path in hashes if found not in _hashes(path, known)]


def _without_restored(node: Node, paths: list[str]) -> list[str]:
    verdicts = node._ask(["sha256sum", "--check", RESTORED]).stdout.splitlines() if paths else []
    return [path for path in paths if f"{path}: OK" not in verdicts]


def _files_among(paths: list[str], known: list[Manifest]) -> list[str]:
    def is_file(path: str) -> bool:
        return not any(each.startswith(("link:", "folder")) for each in _hashes(path, known))

    return list(filter(is_file, paths))


def _hashes(path: str, known: list[Manifest]) -> list[str]:
    return [content_hash(each[path]) for each in known if path in each]


def _paths_from(node: Node, command: list[str], given: list[str]) -> list[str]:
    said = node._ask(command, os.fsencode("\0".join(given))).stdout_bytes
    return list(filter(None, os.fsdecode(said).split("\0")))
