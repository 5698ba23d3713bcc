"""Notes the changes in an overlay's upper layer, and later makes them in the folder beneath it."""

import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count

from slxc.guest.delayed_files import files
from slxc.guest.delayed_files.files import Version, version_of
from slxc.guest.delayed_files.real_folder import Change, RealFolder

_OPAQUE = "user.overlay.opaque"
# CLOCK_REALTIME_COARSE. By the usual clock, a file written just now can seem older than now.
_CLOCK_OF_FILES = 5
# This bounds the copies of a file that wait at one time.
_BATCHES_IN_A_DELAY = 10


class Publisher:
    def __init__(self, upper: str, real: str) -> None:
        self._upper, self._real = upper, RealFolder(real)
        os.mkdir(copies := f"{upper}.waiting", 0o700)
        self._new_copies = (f"{copies}/{number}" for number in count())
        self._seen: dict[str, Version] = {}
        self._noticed: dict[str, int] = {}
        """The time of each change that is in no batch yet."""
        self._batches: deque[tuple[float, list[Change]]] = deque()
        self._looked, self._is_done = 0, True

    def publish(self, delay: float) -> bool:
        """Those changes that are that many seconds old. False if one of them failed."""
        self._is_done = True
        self._notice()
        pause = time.monotonic() - self._batches[-1][0] if self._batches else delay
        if self._noticed and pause >= delay / _BATCHES_IN_A_DELAY:
            batch = list(self._take_noticed())
            self._batches.append((time.monotonic(), batch))
        while self._batches and time.monotonic() - self._batches[0][0] >= delay:
            for change in self._batches.popleft()[1]:
                with self._trying(change.path, change.copy):
                    self._real.apply(change)
                _discard(change.copy)
        waiting = {each.path for _, batch in self._batches for each in batch}
        for path in sorted(self._seen.keys() - waiting - self._noticed.keys(), reverse=True):
            with suppress(OSError):  # a file that a job has open, or a folder with news of ours
                self._uncover(path)
        return self._is_done

    def _notice(self) -> None:
        began = time.clock_gettime_ns(_CLOCK_OF_FILES)
        present, now = dict(self._walk("")), time.clock_gettime_ns(_CLOCK_OF_FILES)
        for path in present.keys() | self._seen.keys():
            if (version := present.get(path)) != self._seen.get(path):
                # A file that has moved with its folder keeps its former time.
                changed = version[3] if version and version[3:] else now
                self._noticed[path] = max(changed, self._looked)
                self._real.expect(path)
        self._seen, self._looked = present, began

    def _walk(self, folder: str) -> Iterator[tuple[str, Version]]:
        with suppress(FileNotFoundError, NotADirectoryError):
            for name in os.listdir(f"{self._upper}/{folder}"):
                if version := version_of(f"{self._upper}/{folder}{name}"):
                    yield folder + name, version
                    yield from self._walk(f"{folder}{name}/") if stat.S_ISDIR(version[0]) else ()

    def _take_noticed(self) -> Iterator[Change]:
        noticed, self._noticed = self._noticed, {}
        # The deepest first, so that a folder is empty when its turn comes.
        for path in sorted(noticed.keys() - self._seen.keys(), reverse=True):
            yield Change(path, noticed[path])
        for path in sorted(noticed.keys() & self._seen.keys()):
            source, (mode, *_) = f"{self._upper}/{path}", self._seen[path] or (0,)
            if stat.S_ISCHR(mode):  # which is how an overlay notes a removal
                yield Change(path, noticed[path])
            elif stat.S_IFMT(mode) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                with self._trying(path, copy := next(self._new_copies)):
                    files.copy(source, copy)
                    only = os.listdir(source) if _is_opaque(source, mode) else None
                    yield Change(path, noticed[path], copy, only)

    @contextmanager
    def _trying(self, path: str, copy: str | None) -> Iterator[None]:
        try:
            yield
        except OSError as error:  # mostly, the job has just moved it
            print(error, flush=True)
            _discard(copy)
            self._is_done = False
            self._seen[path] = ()  # like no version, so that it is noticed again

    def _uncover(self, path: str) -> None:
        """Our copy would hide what another node or the host has done to the file since."""
        source, version = f"{self._upper}/{path}", self._seen[path]
        if not version or version != version_of(source):
            return
        if _is_opaque(source, version[0]):
            os.removexattr(source, _OPAQUE)
        if not (stat.S_ISCHR(version[0]) or self._real.has_changed(path)):
            return
        if stat.S_ISREG(version[0]):
            with files.without_writers(source):
                if version != version_of(source):
                    return
                os.unlink(source)
        else:
            (os.rmdir if stat.S_ISDIR(version[0]) else os.unlink)(source)
        del self._seen[path]
        self._real.forget(path)


def _is_opaque(path: str, mode: int) -> bool:
    return stat.S_ISDIR(mode) and _OPAQUE in os.listxattr(path)


def _discard(copy: str | None) -> None:
    if copy and (version := version_of(copy)):
        (os.rmdir if stat.S_ISDIR(version[0]) else os.unlink)(copy)
