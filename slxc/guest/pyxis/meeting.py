"""Where a step's local tasks meet, so that one sets the container up and all can enter it.

slurmstepd makes it before it forks the tasks. It is all anonymous, and leaves nothing behind.
"""

from __future__ import annotations

import fcntl
import marshal
import os

from slxc.guest.enroot import descriptors, files
from slxc.guest.enroot.namespaces import KINDS
from slxc.guest.enroot.renames import Renames
from slxc.guest.spank import SpankError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

ENTERED, IMPORTER_CALLED = "e", "i"
"""Events that slurmstepd needs to know of at the end."""
CREATED = ("1", "2")
"""Likewise, for each name that an unnamed container may get."""

_WORKING, _FAILED, _READY = b"W", b"F", b"R"
_NOT_STARTED = "container was not started successfully by another task"


class Doorway:
    """All that a task needs to enter the container."""

    def __init__(
        self, namespaces: dict[str, int], environ: dict[str, str], directory: str, held: list[int]
    ) -> None:
        self.namespaces, self.environ, self.directory = namespaces, environ, directory
        self.held = held


class Meeting:
    def __init__(self) -> None:
        self._state, self._events = files.in_memory(), files.in_memory()
        fcntl.fcntl(self._events, fcntl.F_SETFL, os.O_APPEND)
        self._sender, self._receiver = descriptors.channel()
        self.renames = Renames()

    def once(self, set_up: Callable[[], Doorway]) -> Doorway:
        """The first task to arrive does the work. The lock ends with it, even if it is killed."""
        fcntl.lockf(self._state, fcntl.LOCK_EX)
        try:
            state = os.pread(self._state, 1, 0)
            if not state:
                return self._work(set_up)
            if state == _READY:
                return self._join()
            os.pwrite(self._state, _FAILED, 0)
            died = "a previous task terminated unexpectedly during container setup\n"
            raise SpankError((died if state == _WORKING else "") + _NOT_STARTED)
        finally:
            fcntl.lockf(self._state, fcntl.LOCK_UN)

    def record(self, event: str) -> None:
        os.write(self._events, event.encode())

    def count(self, event: str) -> int:
        return files.contents(self._events).count(event)

    def _work(self, set_up: Callable[[], Doorway]) -> Doorway:
        os.pwrite(self._state, _WORKING, 0)
        try:
            doorway = set_up()
        except BaseException:
            os.pwrite(self._state, _FAILED, 0)
            raise
        # Never read off, so they stay open until slurmstepd ends.
        descriptors.send(self._sender, [*doorway.namespaces.values(), *doorway.held])
        os.pwrite(self._state, marshal.dumps((doorway.environ, doorway.directory)), 1)
        os.pwrite(self._state, _READY, 0)
        return doorway

    def _join(self) -> Doorway:
        environ, directory = marshal.loads(os.pread(self._state, os.fstat(self._state).st_size, 1))
        received = descriptors.receive(self._receiver, leave=True)
        return Doorway(dict(zip(KINDS, received, strict=False)), environ, directory, [])
