"""Makes a node's changes in the folder that all share, unless another has made a later one."""

import os
import stat
from contextlib import suppress
from typing import NamedTuple

from slxc.guest.delayed_files import files
from slxc.guest.delayed_files.files import Version, version_of


class Change(NamedTuple):
    path: str
    time: int
    """In nanoseconds, by the clock of files."""
    copy: str | None = None
    """What the path then was. None for a removal."""
    only: list[str] | None = None
    """All names in a folder that has taken the place of an earlier one."""


class RealFolder:
    def __init__(self, root: str) -> None:
        self._root = root
        self._left: dict[str, Version] = {}
        """Each path as this node last left it."""

    def has_changed(self, path: str) -> bool:
        """By another node or the host, since this node last wrote it."""
        return version_of(f"{self._root}/{path}") != self._left.get(path)

    def expect(self, path: str) -> None:
        """This node has just written it, which outranks a removal so far."""
        if not os.path.lexists(f"{self._root}/{path}"):
            self.forget(path)

    def forget(self, path: str) -> None:
        self._left.pop(path, None)

    def apply(self, change: Change) -> None:
        path, target = change.path, f"{self._root}/{change.path}"
        if change.copy is None:
            self._remove(path, change.time)
            return
        mode, found = os.lstat(change.copy).st_mode, version_of(target)
        if self._is_overtaken(change, change.copy, mode):
            return
        if found and stat.S_IFMT(found[0]) != stat.S_IFMT(mode):
            self._remove(path, float("inf"))
        if stat.S_ISDIR(mode):
            files.copy(change.copy, target)
            for name in () if change.only is None else set(os.listdir(target)) - set(change.only):
                self._remove(f"{path}/{name}", change.time)
        elif stat.S_ISREG(mode) and os.path.exists(target):
            files.overwrite(change.copy, target)
        else:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            partial = f"{os.path.dirname(target)}/.nfs{os.urandom(8).hex()}"
            files.copy(change.copy, partial)
            os.rename(partial, target)
        self._left[path] = version_of(target)

    def _is_overtaken(self, change: Change, copy: str, mode: int) -> bool:
        """By the time of modification, which for another node's file is that of the write."""
        target, left = f"{self._root}/{change.path}", self._left.get(change.path)
        if not self.has_changed(change.path):
            return False
        if not os.path.lexists(target):
            return not stat.S_ISDIR(mode)
        found = os.lstat(target)
        if found.st_mtime_ns <= change.time or (stat.S_ISDIR(found.st_mode) and stat.S_ISDIR(mode)):
            return False
        if not (stat.S_ISREG(found.st_mode) and stat.S_ISREG(mode)):
            return True
        # A file that was only touched holds nothing that ours lacks.
        is_resized = left is not None and left[2:3] != (found.st_size,)
        return is_resized or not files.begins_with(copy, target)

    def _remove(self, path: str, before: float) -> None:
        """What others have written since then stays. What this node wrote does not."""
        target = f"{self._root}/{path}"
        with suppress(FileNotFoundError, NotADirectoryError):
            if stat.S_ISDIR((found := os.lstat(target)).st_mode):
                for name in os.listdir(target):
                    self._remove(f"{path}/{name}", before)
                if not os.listdir(target):
                    os.rmdir(target)
            elif not self.has_changed(path) or found.st_ctime_ns < before:
                os.unlink(target)
        self.forget(path)
