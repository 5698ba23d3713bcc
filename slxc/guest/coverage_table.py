"""Records which lines ran, for `pytest --cov`. slxc/testing/coverage.py reads the table.

A task forks, closes its descriptors, changes its root and is replaced by its command. So nothing
is left for an end: each new step from line to line goes at once into a table in shared memory.
"""

from __future__ import annotations

import _thread
import mmap
import sys
from zlib import crc32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import Any

_SOURCES = ("/opt/slxc/lib/slxc/guest/", "/opt/slxc/plugins/")


class _Recorder:
    """A slot has a hash of the file's path in 32 bits, and two signed line numbers of 16."""

    def __init__(self, table: str) -> None:
        with open(table, "r+b") as file:
            self._slots = memoryview(mmap.mmap(file.fileno(), 0)).cast("Q")

    def on_call(self, frame: FrameType, *_: object) -> Any:
        code = frame.f_code
        if not code.co_filename.startswith(_SOURCES):
            return None
        file = crc32(code.co_filename.encode(errors="replace")) << 32
        # As in coverage.py, a frame is entered from and left to its first line's negative.
        outside = -code.co_firstlineno
        last = frame.f_lineno if frame.f_trace else outside

        def on_event(frame: FrameType, event: str, _: object) -> Any:
            nonlocal last
            if event != "exception":
                line = frame.f_lineno if event == "line" else outside
                self._add_arc(file | (last & 0xFFFF) << 16 | line & 0xFFFF)
                last = line
            return on_event

        return on_event

    def _add_arc(self, arc: int) -> None:
        slots = self._slots
        first = crc32(arc.to_bytes(8))
        for attempt in range(len(slots)):
            if slots[index := (first + attempt) % len(slots)] in (0, arc):
                slots[index] = arc
                return


def record_in(table: str) -> None:
    on_call, start_thread = _Recorder(table).on_call, _thread.start_new_thread

    def traced(function: Callable[..., object], *arguments: object, **keywords: object) -> None:
        sys.settrace(on_call)
        function(*arguments, **keywords)

    def start_traced_thread(function: Any, arguments: Any, keywords: Any = None) -> int:
        return start_thread(traced, (function, *arguments), keywords or {})

    _thread.start_new_thread = start_traced_thread
    sys.settrace(on_call)
    from slxc.guest import tracing

    tracing.line_recorder = on_call
