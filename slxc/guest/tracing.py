"""The phases that `slxc trace` shows within a callback. spank/trace.h records the callbacks."""

from __future__ import annotations

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import TraceFunction

_EVENTS = "/run/slxc/trace"
_owner = 0
line_recorder: TraceFunction | None = None
"""That of `pytest --cov`. Python gives it to no thread that the shim starts or calls from."""


def adopt_process() -> None:
    """Phases of this process and of its children belong to its callbacks."""
    global _owner  # noqa: PLW0603
    _owner = os.getpid()
    if line_recorder:
        sys.settrace(line_recorder)


class Phase:
    """A `with` block. The file is opened first, since the block may end inside a container."""

    def __init__(self, name: str) -> None:
        self._name, self._events = name, -1

    def __enter__(self) -> None:
        try:
            self._events = os.open(_EVENTS, os.O_WRONLY | os.O_APPEND) if _owner else -1
        except OSError:
            return  # nobody is tracing
        self._began = time.time_ns()

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if self._events >= 0:
            result, name = "failed" if kind else "ok", " ".join(self._name.split())
            fields = ("phase", self._began, _owner, time.time_ns(), result, name)
            try:
                os.write(self._events, os.fsencode("\t".join(map(str, fields)) + "\n"))
            except OSError:
                pass  # a full /run must not fail the step
            os.close(self._events)
