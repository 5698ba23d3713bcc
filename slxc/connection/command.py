"""A command that runs in a node, on any back end."""

import io
import logging
import shlex
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Protocol

from slxc.backends import Process, Stream
from slxc.connection.command_start import (
    GivenUp,
    Spawn,
    Started,
    give_up,
    kill,
    start,
)
from slxc.connection.command_words import login_words
from slxc.errors import SlxcError
from slxc.parallel import in_thread
from slxc.result import CommandError, Result

__all__ = ["RunningCommand", "Spawn"]

log = logging.getLogger("slxc.commands")

# In seconds, how long a stalled engine may hold up a caller who has not asked to wait.
_START_PATIENCE = 2
_ABANDON_PATIENCE = 5
_SIGNAL_PATIENCE = 30
_ENGINE_CURE = "Check the engine with `slxc doctor`, and restart it if that hangs."


class Observer(Protocol):
    def saw(self, stream: Stream | None, data: bytes) -> None:
        """None is the input."""

    def ended(self, status: int) -> None: ...


class RunningCommand:
    """A start that is slow goes on after the constructor, so that a deadline can cover it.

    `process`, `output` and `pid` then wait for it, and raise the reason if it fails.
    """

    def __init__(
        self,
        spawn: Spawn,
        node: str,
        command: Sequence[str],
        *,
        user: str,
        workdir: str | None,
        env: Mapping[str, str],
        tty: bool,
        plain: bool = False,
    ) -> None:
        self._spawn, self._node, self._command, self._user = spawn, node, tuple(command), user
        self._received = {Stream.STDOUT: bytearray(), Stream.STDERR: bytearray()}
        self._status: Future[int] = Future()
        self.observer: Observer | None = None
        words = login_words(command, user=user, workdir=workdir, env=env, plain=plain)
        self._start = start(spawn, words, tty, f"{command[0]} on {node}")
        if self._wait_for_start(_START_PATIENCE):
            self._start.result()

    @property
    def process(self) -> Process:
        return self._started().process

    @property
    def output(self) -> Iterator[tuple[Stream, bytes]]:
        return map(self._observed, self._started().output)

    @property
    def pid(self) -> int:
        """In the node. It is that of the command's process group too."""
        return self._started().pid

    def exit_status(self) -> int:
        """Call once the output has ended."""
        status = self.process.exit_status()
        if self.observer:
            self.observer.ended(status)
        return status

    def signal(self, number: signal.Signals) -> None:
        """Signal the command's process group, as a terminal would."""
        self._kill(number, -self.pid, _SIGNAL_PATIENCE)

    def has_ended(self) -> bool:
        """Its output may yet have to be read."""
        return not self._kill(0, self.pid, _SIGNAL_PATIENCE)

    def read_until(self, marker: bytes, timeout: float | None) -> bytes:
        """Standard output up to `marker`. If the command ends first, that is an error."""
        with self.deadline(timeout):
            for stream, data in self.output:
                self._received[stream] += data
                if marker in self._received[Stream.STDOUT]:
                    before, _, after = self._received[Stream.STDOUT].partition(marker)
                    self._received[Stream.STDOUT] = after
                    return bytes(before)
        raise CommandError(self.finish(b"", timeout))

    def finish(
        self,
        input: bytes | IO[bytes],
        timeout: float | None,
        stdout: IO[bytes] | None = None,
        *,
        quiet: bool = False,
    ) -> Result:
        """Send the input, then collect the output, or write it to a file, to its end.

        A quiet command is not among those that a failed test shows.
        """
        file = io.BytesIO(input) if isinstance(input, bytes) else input
        with self.deadline(timeout):
            process = self.process
            threading.Thread(target=self.feed, args=[_chunks(file)], daemon=True).start()
            for stream, data in self.output:
                if stdout and stream == Stream.STDOUT:
                    stdout.write(data)
                else:
                    self._received[stream] += data
            if not self._status.done():
                in_thread(self._status, self.exit_status)
            status = self._status.result()
        process.close()
        result = self._result(status)
        log.log(logging.DEBUG if quiet else logging.INFO, "%r", result)
        return result

    def feed(self, chunks: Iterator[bytes]) -> None:
        with suppress(OSError):  # the command ended without reading it all
            for chunk in chunks:
                if self.observer:
                    self.observer.saw(None, chunk)
                self.process.write(chunk)
        self.process.close_input()

    @contextmanager
    def deadline(self, timeout: float | None) -> Iterator[None]:
        """Ends the command when the time is up, and also if the block raises."""
        expired = threading.Event()

        def expire() -> None:
            expired.set()
            self._abandon()

        timer = threading.Timer(timeout or 0, expire)
        timer.daemon = True
        if timeout is not None:
            timer.start()
        try:
            yield
        except BaseException as error:
            if not (expired.is_set() and isinstance(error, GivenUp)):
                self._abandon()
                self._close()
                raise
        finally:
            timer.cancel()
        if expired.is_set():
            timer.join()  # or the caller could exit before the signal is sent
            self._close()
            raise self._timed_out(timeout or 0) from None

    def _observed(self, output: tuple[Stream, bytes]) -> tuple[Stream, bytes]:
        if self.observer:
            self.observer.saw(*output)
        return output

    def _started(self) -> Started:
        self._wait_for_start(None)
        return self._start.result()

    def _wait_for_start(self, timeout: float | None) -> bool:
        try:
            return self._start.done() or bool(wait([self._start], timeout).done)
        except KeyboardInterrupt:
            self._abandon()
            raise

    def _kill(self, number: int, pid: int, patience: float) -> bool:
        try:
            return in_thread(Future(), partial(kill, self._spawn, number, pid)).result(patience)
        except TimeoutError:
            raise SlxcError(
                f"cannot signal {self._command[0]} on {self._node}: the engine does not answer",
                cure=_ENGINE_CURE,
            ) from None

    def _abandon(self) -> None:
        has_ended = self._status.done() and not self._status.exception()
        give_up(self._status)
        if give_up(self._start) or self._start.exception():
            return
        if not has_ended:
            # TERM rather than KILL, so that srun and salloc give their jobs up.
            with suppress(SlxcError):
                self._kill(signal.SIGTERM, -self.pid, _ABANDON_PATIENCE)
        self.process.hang_up()

    def _close(self) -> None:
        if not self._start.exception():
            self.process.close()

    def _timed_out(self, timeout: float) -> SlxcError:
        brief = f"timed out after {timeout:g} s: {shlex.join(self._command)}"
        if self._start.exception():
            details = f"The engine had not started it on {self._node}."
            return SlxcError(brief, details=details, cure=_ENGINE_CURE)
        return SlxcError(brief, details=repr(self._result(-signal.SIGTERM)))

    def _result(self, status: int) -> Result:
        stdout, stderr = map(bytes, self._received.values())
        return Result(self._command, self._node, self._user, status, stdout, stderr)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with suppress(ValueError):  # the command has ended, and the caller has closed the file
        while chunk := file.read(1 << 20):
            yield chunk
