"""Unpacked images, kept for one user on one node and shared by that user's containers."""

from __future__ import annotations

import fcntl
import os
import stat

from slxc.guest.enroot import EnrootError, files, programs
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.workspace import Workspace, sweep

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FORMAT = 1
_KIB_PER_UNIT = {"K": 1, "M": 1 << 10, "G": 1 << 20, "T": 1 << 30}


class Entry:
    """It is not evicted while `lock` is open, in this or any other process."""

    def __init__(self, path: str, lock: int) -> None:
        self.path, self.lock = path, lock


class Cache:
    """An entry is a folder that holds `content`, and `size`, which is also its lock and its age."""

    def __init__(self, settings: Settings) -> None:
        self._environ = settings.environ
        self._limit_kib = _kibibytes(settings["CACHE_LIMIT"])
        self.folder = cache_folder(settings)
        os.makedirs(self.folder, 0o700, exist_ok=True)
        found = os.lstat(self.folder)
        if found.st_uid != os.geteuid() or not stat.S_ISDIR(found.st_mode) or found.st_mode & 0o77:
            raise EnrootError(
                f"{self.folder} is not a private folder of yours, so its images cannot be trusted. "
                "Have it removed."
            )

    def find(self, key: str) -> Entry | None:
        marker, content = f"{self.folder}/{key}/size", f"{self.folder}/{key}/content"
        try:
            lock = os.open(marker, os.O_RDWR)
        except FileNotFoundError:
            return None
        fcntl.flock(lock, fcntl.LOCK_SH)
        if files.is_same(lock, marker) and os.path.exists(content):
            os.utime(lock)
            return Entry(content, lock)
        os.close(lock)
        return None

    def provide(self, key: str, make: Callable[[str], None]) -> Entry:
        """The entry for `key`. If there is none, one of the racing callers makes it at a path."""
        if entry := self.find(key):
            return entry
        try:
            entry = self._make(key, make)
        except (EnrootError, OSError) as error:
            # The disk may be smaller than the limit, and our own unused entries what fills it.
            if not (files.is_out_of_space(error) and self._evict(0)):
                raise
            entry = self._make(key, make)
        self._evict(self._limit_kib)
        return entry

    def _make(self, key: str, make: Callable[[str], None]) -> Entry:
        sweep(self.folder, self._environ)
        # Eviction needs this workspace too, so the new entry is ours before it can go.
        with Workspace(f"{self.folder}/{key}", self._environ) as workspace:
            while not (entry := self.find(key)):
                os.mkdir(workspace.path)
                make(f"{workspace.path}/content")
                usage = programs.run(["du", "-sk", f"{workspace.path}/content"], self._environ)
                files.write(f"{workspace.path}/size", usage.split()[0])
                workspace.publish()
        return entry

    def _evict(self, limit_kib: int) -> bool:
        """Delete the entries that were used longest ago, until the rest fit. False if none went."""
        entries = []
        for path in files.listing(self.folder):
            try:
                entries.append(
                    (os.stat(f"{path}/size").st_mtime, int(files.read(f"{path}/size")), path)
                )
            except (OSError, ValueError):
                continue  # evicted by another step just now
        total = left = sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if left > limit_kib and self._delete_unless_used(path):
                left -= size
        return left < total

    def _delete_unless_used(self, path: str) -> bool:
        try:
            with (
                open(f"{path}/size", "r+b") as lock,
                Workspace(path, self._environ, wait=False) as workspace,
            ):
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if files.is_same(lock.fileno(), f"{path}/size"):
                    workspace.discard()
        except BlockingIOError:
            return False
        except FileNotFoundError:
            pass
        return True


def cache_folder(settings: Settings) -> str:
    """CACHE_PATH itself may be shared by a group, or by nodes."""
    return f"{settings['CACHE_PATH']}/images-v{_FORMAT}-{os.geteuid()}-{os.uname().nodename}"


def _kibibytes(text: str) -> int:
    size = text.upper().replace(" ", "").removesuffix("B").removesuffix("I")
    if size == "0":
        return 0
    if size[:-1].isdecimal() and size[-1] in _KIB_PER_UNIT:
        return int(size[:-1]) * _KIB_PER_UNIT[size[-1]]
    raise EnrootError(f"ENROOT_CACHE_LIMIT is {text!r}. Write a whole number and a unit, like 20G.")
