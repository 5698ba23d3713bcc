"""The files that a change replaces, kept until Slurm has accepted the change."""

import json
import os
import shutil

from slxc.guest.agent import daemons
from slxc.guest.agent.installed import content_of, record_as_installed
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import attempt, names_in, read, remove, run, write

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_UNCONFIRMED = f"{LAYOUT['fingerprints']}/unconfirmed"
_INDEX = f"{LAYOUT['last_good']}/index.json"
# slxc rewrites some small files in place, which would change a link to them too.
_LINKED_FROM = 1 << 20


class Change:
    """All that has been installed since the last confirmation."""

    def __init__(self) -> None:
        index = json.loads(read(_INDEX) or "{}")
        self.paths: list[str] = index.get("paths", [])
        self.scripts: list[str] = index.get("scripts", [])
        self.before: dict[str, str] = index.get("before", {})
        """The instance of each daemon when the change began."""
        self.outdated: dict[str, str] = index.get("outdated", {})
        """Those that were there when the last file came."""
        self.confirmed_by: str = index.get("confirmed_by", "")

    def save(self) -> None:
        write(f"{_INDEX}.new", json.dumps(vars(self)))
        os.rename(f"{_INDEX}.new", _INDEX)

    def is_part_of(self, operation: str) -> bool:
        return is_unconfirmed() or self.confirmed_by == operation

    def confirm(self, operation: str) -> None:
        """The files stay, since another node may yet refuse that operation."""
        self.confirmed_by = operation
        self.save()
        remove(_UNCONFIRMED)


def is_unconfirmed() -> bool:
    return os.path.exists(_UNCONFIRMED)


def copy_of(path: str) -> str:
    return f"{LAYOUT['last_good']}/files{path}"


def keep(paths: "Iterable[str]", scripts: "Iterable[str]" = ()) -> None:
    """Before those paths change. `scripts` are the boot scripts that then read them."""
    instances = {each: daemons.instance(each) for each in names_in(LAYOUT["services"])}
    if not is_unconfirmed():
        _forget()
    change = Change()
    change.before, change.outdated = change.before or instances, instances
    new = sorted(set(paths).difference(change.paths))
    for path in filter(_is_file, new):
        _duplicate(path, copy_of(path))
    change.paths += new
    change.scripts = list(dict.fromkeys([*change.scripts, *scripts]))
    change.save()
    write(_UNCONFIRMED, "yes\n")


def restore(operation: str) -> list[str] | None:
    """Gives the daemons that have to start again, or None if there was nothing to take back."""
    from slxc.guest.agent.mounts import without_host_folders
    from slxc.guest.agent.node import lock_updates

    lock_updates()
    change = Change()
    if not change.is_part_of(operation):
        return None
    write(_UNCONFIRMED, "yes\n")
    affected = [d for d, was in change.before.items() if was and daemons.instance(d) != was]
    daemons.stop(sorted(affected, key=lambda name: not name.startswith("slurm")), 10)
    for daemon in affected:
        daemons.forget_failure(daemon)
    with without_host_folders():
        _move_edits_aside(change.paths)
        # First those that go, since one of them may have taken the place of a folder.
        for path in change.paths:
            if _is_file(path) and not _is_file(copy_of(path)):
                os.unlink(path)
        for path in change.paths:
            if _is_file(copy_of(path)):
                _duplicate(copy_of(path), path)
        given = json.loads(read(LAYOUT["manifest"]) or "{}")
        record_as_installed([each for each in change.paths if _is_unlisted(each, given)])
    for name in change.scripts:
        attempt(script(name))
    return affected


def _move_edits_aside(paths: list[str]) -> None:
    """A user may have made them in a cluster that `up --keep` has left unconfirmed."""
    given = [json.loads(read(LAYOUT[each]) or "{}") for each in ("manifest", "attempted_manifest")]
    for path in paths:
        known = [each[path].partition(" ")[2] for each in given if path in each]
        if known and content_of(path) not in (None, content_of(copy_of(path)), *known):
            run("mv", "--backup=numbered", "-T", path, f"{path}.before-slxc")


def _is_unlisted(path: str, manifest: dict[str, str]) -> bool:
    return path not in manifest and not path.startswith(LAYOUT["software"])


def _is_file(path: str) -> bool:
    return os.path.islink(path) or os.path.isfile(path)


def _forget() -> None:
    shutil.rmtree(LAYOUT["last_good"], ignore_errors=True)
    os.makedirs(LAYOUT["last_good"], 0o700, exist_ok=True)


def _duplicate(source: str, target: str) -> None:
    folder, name = os.path.split(target)
    status, new = os.lstat(source), f"{folder}/.{name}.new"
    os.makedirs(folder, exist_ok=True)
    remove(new)
    if os.path.islink(source):
        os.symlink(os.readlink(source), new)
    elif status.st_size < _LINKED_FROM:
        with open(source, "rb") as old, open(new, "wb") as copy:
            os.fchown(copy.fileno(), status.st_uid, status.st_gid)
            os.fchmod(copy.fileno(), status.st_mode)
            copy.write(old.read())
        # Never back in time, since slurmctld goes by the time of a Lua script.
        modified = max(status.st_mtime, os.stat(target).st_mtime if os.path.isfile(target) else 0)
        os.utime(new, (modified, modified))
    elif attempt("ln", source, new).returncode != 0:  # it is on a volume
        run("cp", "-a", source, new)
    if os.path.isdir(target) and not os.path.islink(target):
        run("find", target, "-type", "d", "-empty", "-delete")
    os.rename(new, target)
    remove(new)  # which a rename leaves if both are links to one file
