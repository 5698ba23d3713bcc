"""`docker exec`, with its streams."""

import socket
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from docker import APIClient
from docker.errors import APIError
from requests import RequestException

from slxc.backends.docker.engine import explained, url
from slxc.backends.docker.read_ahead import ReadAhead
from slxc.backends.protocol import Stream
from slxc.waiting import NotYet, wait_for

_FRAME_HEADER = struct.Struct(">BxxxL")
_NOT_STARTED = (b"OCI runtime exec failed", b"Error: runc: exec failed", b"Error: crun: ")


class DockerProcess:
    def __init__(
        self,
        api: APIClient,
        container: str,
        command: Sequence[str],
        tty: bool,
        explain: Callable[[], None],
    ) -> None:
        """`explain` may raise the reason why the engine could not start the command."""
        self._api, self._tty, self._explain = api, tty, explain
        self._id = api.exec_create(container, list(command), stdin=True, tty=tty)["Id"]
        connection: Any = api.exec_start(self._id, tty=tty, socket=True)
        # The SDK has no public way to close the input alone, nor to read without losing output.
        self._socket: socket.socket = getattr(connection, "_sock", connection)
        self._socket.settimeout(None)
        # Output that arrived with the HTTP header is in this buffer, no longer in the socket.
        self._response = connection._response
        self._reader = self._response.raw._fp.fp
        self._read_ahead = ReadAhead(self._frames(), self._may_have_ended)

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close_input(self) -> None:
        with suppress(OSError):
            # Beneath any TLS, whose own `shutdown` would also stop decrypting the output.
            socket.socket.shutdown(self._socket, socket.SHUT_WR)

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        for index, (stream, data) in enumerate(self._read_ahead):
            # The engine has no other way to say so by then.
            if index == 0 and data.startswith(_NOT_STARTED):
                self._explain()
            yield stream, data

    def _frames(self) -> Iterator[tuple[Stream, bytes]]:
        # The engine resets the connection when a command ends with input unread. A ValueError
        # says that `close` came first.
        with suppress(OSError, ValueError):
            if self._tty:
                while data := self._reader.read1():
                    yield Stream.STDOUT, data
                return
            while len(header := self._reader.read(_FRAME_HEADER.size)) == _FRAME_HEADER.size:
                stream, size = _FRAME_HEADER.unpack(header)
                yield Stream(min(stream, Stream.STDERR)), self._reader.read(size)

    def _may_have_ended(self) -> bool:
        """Later engines do not answer while they wait for the output of a command that has."""
        try:
            answer = self._api.get(url(self._api, f"exec/{self._id}/json"), timeout=1)
            return not answer.json().get("Running")
        except RequestException:
            return True

    def resize(self, columns: int, rows: int) -> None:
        with suppress(APIError):  # the command has ended
            self._api.exec_resize(self._id, height=rows, width=columns)

    def exit_status(self) -> int:
        def status() -> int:
            with explained("tell how a command ended"):
                state = self._api.exec_inspect(self._id)
            if state["Running"] or state["ExitCode"] is None:
                raise NotYet("its output has ended, but it still runs")
            return int(state["ExitCode"])

        return wait_for("a command's exit status", status)

    def hang_up(self) -> None:
        self._read_ahead.stop()
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        self._response.close()
