"""Many commands through one connection to a node, whose other end is the agent's `spawning`.

Each command has a channel. A frame has the channel, a kind and data. Either side sends at most
_WINDOW frames of data that the other has not reported as taken, so that a command whose output
nobody reads holds up no other.
"""

import queue
import socket
import struct
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from enum import IntEnum
from itertools import count

from slxc.backends import Stream
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError

_HEADER = struct.Struct(">IBI")
_WINDOW, _LARGEST = 8, 1 << 16


class _Kind(IntEnum):
    INPUT, STDOUT, STDERR, START, TAKEN, EXIT, HANG_UP = range(7)


def carry_channels(node: NodeConnection, entrance: socket.socket) -> None:
    """Gives a channel to each socket that arrives, until the senders or the node are gone."""
    running, sending = node.begin("spawning.serve"), threading.Lock()
    waiting: dict[int, queue.SimpleQueue[bytes]] = {}

    def send(channel: int, kind: int, data: bytes) -> None:
        with sending:
            running.process.write(_frame(channel, kind, data))

    def to_node(channel: int, caller: socket.socket) -> None:
        with suppress(OSError):
            for _, kind, data in _frames(_received(caller)):
                send(channel, kind, data)
            send(channel, _Kind.HANG_UP, b"")
        waiting.pop(channel).put(b"")

    def to_caller(frames: queue.SimpleQueue[bytes], caller: socket.socket) -> None:
        with caller:
            while frame := frames.get():
                with suppress(OSError):
                    caller.sendall(frame)

    def admit() -> None:
        for channel in count():
            if not (descriptors := socket.recv_fds(entrance, 1, 1)[1]):
                running.process.close_input()
                return
            caller = socket.socket(fileno=descriptors[0])
            frames = waiting[channel] = queue.SimpleQueue()
            threading.Thread(target=to_node, args=[channel, caller], daemon=True).start()
            threading.Thread(target=to_caller, args=[frames, caller], daemon=True).start()

    threading.Thread(target=admit, daemon=True).start()
    output = (data for stream, data in running.output if stream == Stream.STDOUT)
    for channel, kind, data in _frames(output):
        if frames := waiting.get(channel):
            frames.put(_frame(channel, kind, data))


class ChannelProcess:
    """A back end's Process, for a command with no terminal."""

    def __init__(self, entrance: socket.socket, command: Sequence[str]) -> None:
        self._socket, theirs = socket.socketpair()
        self._window, self._sending = threading.Semaphore(_WINDOW), threading.Lock()
        self._status: int | None = None
        with theirs, suppress(OSError):  # the output then ends at once
            socket.send_fds(entrance, [b"+"], [theirs.fileno()])
            self._send(_Kind.START, b"\0".join(word.encode() for word in command))

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), _LARGEST):
            self._window.acquire()
            self._send(_Kind.INPUT, data[start : start + _LARGEST])

    def close_input(self) -> None:
        with suppress(OSError):
            self._send(_Kind.INPUT)

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        for _, kind, data in _frames(_received(self._socket)):
            if kind == _Kind.TAKEN:
                self._window.release()
            elif kind == _Kind.EXIT:
                self._status = int(data)
                return
            else:
                yield Stream(kind), data
                with suppress(OSError):
                    self._send(_Kind.TAKEN)

    def resize(self, columns: int, rows: int) -> None:
        """It has no terminal."""

    def exit_status(self) -> int:
        if self._status is None:
            raise SlxcError("the node stopped, or the engine ended the connection to it")
        return self._status

    def hang_up(self) -> None:
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()

    def _send(self, kind: _Kind, data: bytes = b"") -> None:
        with self._sending:
            self._socket.sendall(_frame(0, kind, data))


def _frame(channel: int, kind: int, data: bytes) -> bytes:
    return _HEADER.pack(channel, kind, len(data)) + data


def _received(source: socket.socket) -> Iterator[bytes]:
    with suppress(OSError):
        while data := source.recv(1 << 18):
            yield data


def _frames(chunks: Iterator[bytes]) -> Iterator[tuple[int, int, bytes]]:
    buffer = bytearray()
    for chunk in chunks:
        buffer += chunk
        while len(buffer) >= _HEADER.size:
            channel, kind, size = _HEADER.unpack_from(buffer)
            if len(buffer) < (end := _HEADER.size + size):
                break
            data = bytes(buffer[_HEADER.size : end])
            del buffer[:end]
            yield channel, kind, data
