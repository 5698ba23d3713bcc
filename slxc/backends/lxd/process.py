"""`lxc exec`, with its streams. pylxd's own has no terminal, and takes all input at once."""

import json
import secrets
import selectors
import signal
import socket
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pylxd.exceptions import LXDAPIException
from websocket import ABNF, WebSocket, WebSocketException, create_connection

from slxc.backends.lxd.container import PATH, SEED
from slxc.backends.lxd.engine import Engine, explained, fetch
from slxc.backends.protocol import Stream

# LXD waits for whatever the command left in the background, forgets its status after five
# seconds, gives it no process group, and kills it when its caller dies. So a shell stands
# between, which ends both streams with a mark and the status.
_BETWEEN = f"""mark=$1; shift; exec 3>&2 2>/dev/null
while [ -e {SEED} ]; do sleep 0.01; done
(exec setsid -- "$@" 2>&3 3>&-); status=$?
for stream in 1 3; do printf '\\377%s%03d' "$mark" $status >&$stream; done"""
_KILLED = 128 + signal.SIGKILL


class Ending:
    """Finds the mark in a stream, however the stream is cut into messages."""

    def __init__(self, mark: str) -> None:
        self._mark, self._held = b"\377" + mark.encode(), b""
        self.status: int | None = None

    def before(self, data: bytes) -> bytes:
        """What is certain not to be part of the mark. Give it nothing at the stream's end."""
        output, mark, rest = (self._held + data).partition(self._mark)
        self._held = mark + rest
        if len(rest) >= 3:
            self.status = int(rest[:3])
        elif data and not mark:
            start = output.rfind(b"\377", -len(self._mark))
            if start >= 0 and self._mark.startswith(output[start:]):
                output, self._held = output[:start], output[start:]
        return output


class LxdProcess:
    def __init__(self, engine: Engine, instance: str, command: Sequence[str], tty: bool) -> None:
        self._mark, self._status = secrets.token_hex(16), _KILLED
        request = {
            "command": [*([] if tty else ["sh", "-c", _BETWEEN, "sh", self._mark]), *command],
            "environment": {"PATH": PATH},
            "interactive": tty,
            "wait-for-websocket": True,
        }
        self._engine, self._tty = engine, tty
        self._started = engine.project.instances[instance].exec.post(json=request)
        operation = self._started.json()["metadata"]
        self._operation = operation["id"]
        self._sockets: dict[str, socket.socket] = {}
        self._channels = {
            name: self._connect(name, secret)
            for name, secret in sorted(operation["metadata"]["fds"].items(), reverse=True)
        }

    def write(self, data: bytes) -> None:
        try:
            self._channels["0"].send_binary(data)
        except WebSocketException as error:
            raise BrokenPipeError from error

    def close_input(self) -> None:
        with suppress(OSError, WebSocketException):
            self._channels["0"].send("")

    def output(self) -> Iterator[tuple[Stream, bytes]]:
        streams = {"0": Stream.STDOUT} if self._tty else {"1": Stream.STDOUT, "2": Stream.STDERR}
        endings = {name: Ending(self._mark) for name in streams}
        with selectors.DefaultSelector() as selector:
            for name, stream in streams.items():
                descriptor = self._sockets[name].fileno()
                selector.register(descriptor, selectors.EVENT_READ, (name, stream))
            while selector.get_map():
                for key, _ in selector.select():
                    name, stream = key.data
                    if (data := self._receive(name)) is None:
                        continue
                    if output := data if self._tty else endings[name].before(data):
                        yield stream, output
                    if (status := endings[name].status) is not None:
                        self._status = status
                    if not data or status is not None:
                        selector.unregister(key.fd)

    def resize(self, columns: int, rows: int) -> None:
        message = {"command": "window-resize", "args": {"width": str(columns), "height": str(rows)}}
        with suppress(OSError, WebSocketException):  # the command has ended
            self._channels["control"].send(json.dumps(message))

    def exit_status(self) -> int:
        if not self._tty:
            return self._status
        with suppress(OSError):  # LXD ends the operation only once the terminal's input has ended
            self._sockets["0"].shutdown(socket.SHUT_RDWR)
        with explained("tell how a command ended"):
            try:
                operation = self._engine.outcome(self._started).json()["metadata"]
            except LXDAPIException:  # later releases take 126 and 127 for failures of their own
                operation = fetch(self._engine.project.operations[self._operation])
        return int(operation["metadata"].get("return", _KILLED))

    def hang_up(self) -> None:
        for stream in self._sockets.values():
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.hang_up()
        for name, stream in self._sockets.items():
            stream.close()
            self._channels[name].shutdown()  # type: ignore[no-untyped-call]

    def _connect(self, name: str, secret: str) -> WebSocket:
        stream = socket.socket(socket.AF_UNIX)
        # The library closes its own copy at the stream's end, perhaps while another thread waits.
        self._sockets[name] = stream
        stream.connect(str(self._engine.socket))
        url = f"ws://lxd/1.0/operations/{self._operation}/websocket?secret={secret}"
        return create_connection(url, socket=stream.dup(), suppress_origin=True)

    def _receive(self, name: str) -> bytes | None:
        """Empty at the stream's end, which LXD marks with a text message, and None for a ping."""
        with suppress(OSError, WebSocketException):
            # Left to itself, the library would wait here after a ping, and stall the other stream.
            kind, data = self._channels[name].recv_data(control_frame=True)
            if kind == ABNF.OPCODE_PING:
                return None
            if kind == ABNF.OPCODE_BINARY:
                return bytes(data)
        return b""
