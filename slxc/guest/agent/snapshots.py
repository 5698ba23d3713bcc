"""Packing what a node holds into a snapshot, and unpacking it in a new node."""

import glob
import os
import re
import shutil
import stat
import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryFile

from slxc.guest.agent import daemons
from slxc.guest.agent.files import UsersFiles, changed_since_birth
from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.mounts import without_host_folders
from slxc.guest.agent.system import Failure, read, remove, write

_TAR = ("tar", "--format=posix", "--xattrs", "--xattrs-include=*", "-I", "zstd -T0 -1")
_QUIET = [f"--warning=no-{each}" for each in ("file-changed", "file-removed", "file-ignored")]
_DELETED = f"{LAYOUT['runtime']}/deleted"
_ACCOUNTS = ("/etc/passwd", "/etc/shadow", "/etc/group")
_SECONDS_TO_WRITE_A_LAYER = 5


def keep_stopped(names: list[str]) -> None:
    """Until the input ends, which it also does if slxc is killed."""
    running = [each for each in names if each not in daemons.stopped()]
    try:
        daemons.stop(running, 30)
        print(*running, flush=True)
        sys.stdin.buffer.read()
    finally:
        daemons.await_answers({each: (["true"], []) for each in running}, start=True, patience=1)


def pack_node(
    volumes: list[str], own_volumes: list[str], ignored: list[str], left_out: list[str]
) -> None:
    """Its own volumes, and what was written outside all volumes."""
    users = UsersFiles({}, volumes)
    data = [line.split(" ", 3)[3] for line in read(LAYOUT["data_list"]).splitlines()]
    with without_host_folders():
        changed = changed_since_birth([*ignored, *filter(os.path.islink, data)])
        mounted = _mount_points()
        written = [
            each
            for each in changed
            if each not in mounted
            and (_is_folder(each) or users.own(each) or _has_other_rights(each, users.present))
        ]
        write(_DELETED, "".join(f"{e}\0" for e in users.present if not os.path.lexists(e)))
        # So that no later `up` runs a set-up script over its own results.
        scripts = [f"{LAYOUT[each]}/setup-*" for each in ("configuration", "fingerprints")]
        whole = [*own_volumes, _DELETED, *(path for each in scripts for path in glob.glob(each))]
        _send("/", whole, left_out, written)


def pack_shared(volumes: list[str], left_out: list[str]) -> None:
    with without_host_folders():
        _send("/", volumes, left_out)


def pack_data(names: list[str]) -> None:
    """Those folders of the data volume, each of the release that runs."""
    folders = set()
    for folder, _, merges, _ in (e.split(" ", 3) for e in read(LAYOUT["data_list"]).splitlines()):
        path = f"{LAYOUT['data_volume']}/{folder}"
        is_wanted = folder.partition("-")[0] in names and os.path.isdir(path)
        if is_wanted and not (merges != "no" and _is_the_images(path)):
            folders.add(f"/{folder}")
    _send(LAYOUT["data_volume"], sorted(folders), [])


def _is_the_images(folder: str) -> bool:
    """Only a layer leaves files whose times are whole seconds, and all alike."""
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    times = [os.lstat(each).st_mtime_ns / 1e9 for each in paths] or [0.0]
    return all(map(float.is_integer, times)) and max(times) - min(times) < _SECONDS_TO_WRITE_A_LAYER


def _has_other_rights(path: str, manifest: dict[str, str]) -> bool:
    """Than slxc gave it."""
    if path not in manifest or not os.path.isfile(path):
        return False
    status, given = os.stat(path), int(manifest[path].partition(" ")[0], 8)
    return (status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)) != (0, 0, given)


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)


def _mount_points() -> set[str]:
    places = (line.split(" ")[4] for line in read("/proc/self/mountinfo").splitlines())
    return {re.sub(r"\\([0-7]{3})", lambda code: chr(int(code[1], 8)), each) for each in places}


def _send(root: str, whole: list[str], left_out: list[str], alone: list[str] | None = None) -> None:
    """The archive is all of the output, so this ends the agent before it can reply."""
    options = ["--no-wildcards-match-slash", *(f"--exclude={each[1:]}" for each in left_out)]
    options += ["--no-recursion", "--null", "--files-from=-", "--recursion"]
    tar = subprocess.run(
        [
            *(*_TAR, *_QUIET, "--create", "--sparse", "--one-file-system", "--ignore-failed-read"),
            *("--pax-option=delete=atime,delete=ctime", "--anchored", "-C", root, *options),
            *(each[1:] for each in whole),
        ],
        input=os.fsencode("".join(f"{each[1:]}\0" for each in alone or ())),
    )
    sys.exit(tar.returncode not in (0, 1))  # 1 says that a job changed a file meanwhile


def unpack_node(own_volumes: list[str]) -> None:
    """Its daemons have yet to start, and may from now on."""
    accounts = {path: read(path).splitlines() for path in _ACCOUNTS}
    _unpack_over(own_volumes, keeps_folders=False)
    with without_host_folders():
        for path in read(_DELETED).split("\0"):
            if not _is_folder(path):
                remove(path)
    # Another machine has another user of its own.
    for path, lines in accounts.items():
        known = {each.partition(":")[0] for each in read(path).splitlines()}
        if lacking := [each for each in lines if each.partition(":")[0] not in known]:
            write(path, "".join(f"{each}\n" for each in lacking), append=True)
    for path in glob.glob(f"{LAYOUT['service_definitions']}/*/down"):
        remove(path)


def unpack_shared(volumes: list[str], has_mounts: bool) -> None:
    """To remove a folder would take along what another node has mounted there."""
    _unpack_over(volumes, keeps_folders=has_mounts)


def unpack_data() -> None:
    """By their owners' names, to which another build of the image may give other ids."""
    _receive(LAYOUT["data_volume"], "--recursive-unlink")


def _unpack_over(volumes: list[str], *, keeps_folders: bool) -> None:
    mounted = _mount_points()
    with without_host_folders():
        for volume in volumes:
            for parent, folders, files in os.walk(volume, topdown=False):
                for path in {f"{parent}/{name}" for name in folders + files} - mounted:
                    if not _is_folder(path):
                        remove(path)
                    elif not (keeps_folders or os.listdir(path)):
                        os.rmdir(path)
        _receive("/", "--numeric-owner", "--keep-directory-symlink")


def _receive(root: str, *options: str) -> None:
    with TemporaryFile(dir=LAYOUT["runtime"]) as said:
        command = [*_TAR, "--extract", "--warning=no-timestamp", "-C", root, *options]
        tar = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=said)
        assert tar.stdin
        with suppress(BrokenPipeError), tar.stdin:  # its status says why
            shutil.copyfileobj(sys.stdin.buffer, tar.stdin, 1 << 20)
        if tar.wait() != 0:
            said.seek(0)
            raise Failure(os.fsdecode(said.read()[-2000:]))
