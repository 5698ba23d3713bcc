"""Copies the changes in an overlay's upper layer to the folder beneath it."""

import os
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import suppress

_OPAQUE = "user.overlay.opaque"
# CLOCK_REALTIME_COARSE. By the usual clock, a file written just now can seem older than now.
_CLOCK_OF_FILES = 5
Version = tuple[int, ...] | None
"""What changes with a file. None if it is not there."""


class Publisher:
    def __init__(self, upper: str, real: str) -> None:
        self._upper, self._real = upper, real
        self._noticed: dict[str, float] = {}
        self._published: dict[str, tuple[Version, Version]] = {}
        """Each path's version in the layer and in the real folder, when they last were alike."""

    def publish(self, delay: float) -> bool:
        """Those changes that are that many seconds old. False if one of them failed."""
        is_done, now = True, time.clock_gettime(_CLOCK_OF_FILES)
        present = dict(self._walk(""))
        # The deepest first, so that a folder is empty when its turn comes.
        for path in [*sorted(set(self._published) - set(present), reverse=True), *present]:
            version, (ours, theirs) = present.get(path), self._published.get(path, (None, None))
            try:
                if version == ours:
                    self._yield_if_changed(path, version, theirs)
                elif now - self._noticed.setdefault(path, now) >= delay:
                    self._publish(path, version, self._noticed[path])
                    del self._noticed[path]
            except OSError as error:  # mostly, the job has just moved it
                print(error, flush=True)
                is_done = False
        self._noticed = {
            p: t for p, t in self._noticed.items() if p in present or p in self._published
        }
        return is_done

    def _walk(self, folder: str) -> Iterator[tuple[str, Version]]:
        with suppress(FileNotFoundError, NotADirectoryError):
            for name in os.listdir(f"{self._upper}/{folder}"):
                if version := _version(f"{self._upper}/{folder}{name}"):
                    yield folder + name, version
                    yield from self._walk(f"{folder}{name}/") if stat.S_ISDIR(version[0]) else ()

    def _yield_if_changed(self, path: str, version: Version, theirs: Version) -> None:
        """Our copy would hide what another node or the host has done to the file since."""
        if _version(f"{self._real}/{path}") != theirs and version:
            with suppress(OSError):  # a folder that holds news of ours
                (os.rmdir if stat.S_ISDIR(version[0]) else os.unlink)(f"{self._upper}/{path}")
                del self._published[path]

    def _publish(self, path: str, version: Version, changed: float) -> None:
        source, target = f"{self._upper}/{path}", f"{self._real}/{path}"
        if version is None or stat.S_ISCHR(version[0]):  # which is how an overlay notes a removal
            _, theirs = self._published.pop(path, (None, None))
            self._remove(path, float("inf") if _is_file(theirs, target) else changed)
            if version and _version(source) == version:
                os.unlink(source)
            return
        if (found := _version(target)) and (stat.S_IFMT(found[0]) != stat.S_IFMT(version[0])):
            self._remove(path, float("inf"))
        if stat.S_ISDIR(version[0]):
            self._publish_folder(path, changed)
        elif stat.S_ISREG(version[0]) and os.path.exists(target):
            # In place, for whoever follows the file.
            with open(source, "rb") as new, open(target, "r+b") as old:
                shutil.copyfileobj(new, old)
                old.truncate()
            _copy_attributes(source, target)
        elif stat.S_ISREG(version[0]) or stat.S_ISLNK(version[0]):
            partial = f"{os.path.dirname(target)}/.nfs{os.urandom(8).hex()}"
            os.makedirs(os.path.dirname(target), exist_ok=True)
            shutil.copyfile(source, partial, follow_symlinks=False)
            _copy_attributes(source, partial)
            os.rename(partial, target)
        self._published[path] = version, _version(target)

    def _publish_folder(self, path: str, changed: float) -> None:
        source, target = f"{self._upper}/{path}", f"{self._real}/{path}"
        os.makedirs(target, exist_ok=True)
        _copy_attributes(source, target)
        if _OPAQUE in os.listxattr(source):  # it has taken the place of an earlier folder
            for name in set(os.listdir(target)).difference(os.listdir(source)):
                self._remove(f"{path}/{name}", changed)
            os.removexattr(source, _OPAQUE)

    def _remove(self, path: str, before: float) -> None:
        """What others have written since then stays. What this node wrote does not."""
        target = f"{self._real}/{path}"
        with suppress(FileNotFoundError):
            if not stat.S_ISDIR((found := os.lstat(target)).st_mode):
                is_ours = self._published.get(path, (None, None))[1] == _version(target)
                if is_ours or found.st_ctime < before:
                    os.unlink(target)
                return
            for name in os.listdir(target):
                self._remove(f"{path}/{name}", before)
            if not os.listdir(target):
                os.rmdir(target)


def _version(path: str) -> Version:
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISDIR(found.st_mode):
        return found.st_mode, found.st_ino
    return found.st_mode, found.st_ino, found.st_size, found.st_ctime_ns


def _is_file(version: Version, path: str) -> bool:
    """Whether the path still is that version of a file."""
    return bool(version and not stat.S_ISDIR(version[0]) and version == _version(path))


def _copy_attributes(source: str, target: str) -> None:
    found = os.lstat(source)
    os.lchown(target, found.st_uid, found.st_gid)
    if not stat.S_ISLNK(found.st_mode):
        os.chmod(target, stat.S_IMODE(found.st_mode))
    if stat.S_ISREG(found.st_mode):
        os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
