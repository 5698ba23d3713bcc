"""An agent that stays in a node, which saves each request the start of a command and of Python."""

import json
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress

from slxc.backends import Stream
from slxc.connection.command import RunningCommand
from slxc.errors import SlxcError

_PRELOADED = [
    *(f"slxc.guest.agent.{each}" for each in ("node", "software", "acceptance", "installed")),
    *("argparse", "hashlib", "pathlib", "shlex", "subprocess", "sysconfig", "tarfile", "tempfile"),
]


class LastingAgent:
    def __init__(self, begin: Callable[..., RunningCommand]) -> None:
        self._begin, self._lock = begin, threading.Lock()
        self._running: RunningCommand | None = None

    def ask(
        self, function: str, arguments: Mapping[str, object], archive: bytes, timeout: float | None
    ) -> tuple[int, bytes, bytes] | None:
        """The status and the outputs. None if it has ended, as with a restart of its node."""
        with self._lock:
            running = self._running or self._begin("serving.serve", preload=_PRELOADED)
            self._running, received = None, bytearray()
            with suppress(OSError, SlxcError), running.deadline(timeout):
                line = json.dumps([function, arguments, len(archive)])
                running.process.write(b"".join([line.encode(), b"\n", archive]))
                for stream, data in running.output:
                    received += data if stream == Stream.STDOUT else b""
                    if reply := _whole_reply(received):
                        self._running = running
                        return reply
            running.process.close()
            return None

    def close(self) -> None:
        if self._running:
            self._running.process.close_input()
            self._running.process.close()


def _whole_reply(received: bytearray) -> tuple[int, bytes, bytes] | None:
    if (start := received.find(b"\n") + 1) == 0:
        return None
    status, first, second = json.loads(received[:start])
    if len(received) < start + first + second:
        return None
    return status, bytes(received[start : start + first]), bytes(received[start + first :])
