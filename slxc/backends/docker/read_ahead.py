"""Takes a command's output from the engine, also while nobody asks for it.

Docker handles the exits of a container's commands one at a time, and waits at each until its output
has been taken. So one that ends unread would hold up all others on that node, and lose its tail.
"""

import threading
from collections import deque
from collections.abc import Callable, Iterator

from slxc.backends.protocol import Stream

_ALLOWANCE = 2 << 20  # more than the engine and its pipes hold
_FRAME_OVERHEAD = 100
_PAUSE = 0.25


class ReadAhead:
    def __init__(
        self, frames: Iterator[tuple[Stream, bytes]], may_have_ended: Callable[[], bool]
    ) -> None:
        self._may_have_ended = may_have_ended
        self._frames: deque[tuple[Stream, bytes]] = deque()
        self._free, self._is_over = _ALLOWANCE, False
        self._changed = threading.Condition()
        threading.Thread(target=self._read, args=[frames], daemon=True).start()

    def __iter__(self) -> Iterator[tuple[Stream, bytes]]:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._frames or self._is_over)
                if not self._frames:
                    return
                stream, data = self._frames.popleft()
                self._free += len(data) + _FRAME_OVERHEAD
                self._changed.notify_all()
            yield stream, data

    def stop(self) -> None:
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def _read(self, frames: Iterator[tuple[Stream, bytes]]) -> None:
        try:
            for stream, data in frames:
                with self._changed:
                    if self._is_over:
                        return
                    self._frames.append((stream, data))
                    self._free -= len(data) + _FRAME_OVERHEAD
                    self._changed.notify_all()
                self._wait_for_space()
        finally:
            self.stop()

    def _wait_for_space(self) -> None:
        """A command that still runs waits for its reader, as at a pipe."""
        while True:
            with self._changed:
                if self._changed.wait_for(lambda: self._free > 0 or self._is_over, _PAUSE):
                    return
            # A little at a time, since its children may write on until the engine cuts them off.
            if self._may_have_ended():
                with self._changed:
                    self._free += _ALLOWANCE
