"""Starts commands for the host through one connection, which is quicker than the engine is.

slxc/connection/channels.py is the other end, and describes the frames.
"""

import os
import queue
import select
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress

HEADER = struct.Struct(">IBI")
INPUT, STDOUT, STDERR, START, TAKEN, EXIT, HANG_UP = range(7)
WINDOW = 8
_PATH = {"PATH": "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
# As under Docker, a command's children may hold its output open for only so many seconds.
_AFTER_THE_END = 2
_sending = threading.Lock()


def serve() -> None:
    """Until the input ends. There is no reply."""
    commands: dict[int, _Command] = {}
    while len(header := sys.stdin.buffer.read(HEADER.size)) == HEADER.size:
        channel, kind, size = HEADER.unpack(header)
        data = sys.stdin.buffer.read(size)
        if kind == START:
            with suppress(OSError):
                commands[channel] = _Command(channel, data.split(b"\0"))
            if channel not in commands:
                _send(channel, EXIT, b"126")
        elif channel not in commands:
            continue
        elif kind == INPUT:
            commands[channel].input.put(data)
        elif kind == TAKEN:
            commands[channel].window.release()
        elif kind == HANG_UP:
            commands.pop(channel).hang_up()
    os._exit(0)


def _send(channel: int, kind: int, data: bytes = b"") -> None:
    with _sending:
        sys.stdout.buffer.write(HEADER.pack(channel, kind, len(data)) + data)
        sys.stdout.buffer.flush()


class _Command:
    def __init__(self, channel: int, words: list[bytes]) -> None:
        self._channel, self._is_heard = channel, True
        self.input: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self.window = threading.Semaphore(WINDOW)
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(
            words, stdin=pipe, stdout=pipe, stderr=pipe, env=_PATH, start_new_session=True
        )
        # It is reaped at once, or it would seem alive for as long as its output is unread.
        for work in (self._report, self._feed, self._process.wait):
            threading.Thread(target=work, daemon=True).start()

    def hang_up(self) -> None:
        """The command runs on."""
        self._is_heard = False
        self.window.release()
        self.input.put(b"")

    def _feed(self) -> None:
        stdin = self._process.stdin
        assert stdin
        with suppress(OSError), stdin:  # after which the host gets no room for more
            while data := self.input.get():
                stdin.write(data)
                stdin.flush()
                _send(self._channel, TAKEN)

    def _report(self) -> None:
        stdout, stderr = self._process.stdout, self._process.stderr
        assert stdout
        assert stderr
        kinds, patience = {stdout.fileno(): STDOUT, stderr.fileno(): STDERR}, float(_AFTER_THE_END)
        while kinds and patience > 0:
            began, has_ended = time.monotonic(), self._process.poll() is not None
            ready = select.select(list(kinds), [], [], 0.5)[0]
            # Time in which the host takes nothing does not count, and each read costs a little.
            patience -= has_ended * max(time.monotonic() - began, 0.01)
            for descriptor in ready:
                if not (data := os.read(descriptor, 1 << 16)):
                    del kinds[descriptor]
                elif self._is_heard and self.window.acquire():
                    _send(self._channel, kinds[descriptor], data)
        status = self._process.wait()
        _send(self._channel, EXIT, b"%d" % (status if status >= 0 else 128 - status))
        stdout.close()
        stderr.close()
