"""A command that runs in a node, on any back end."""

import io
import logging
import re
import shlex
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from typing import IO

from slxc.backends import Process, Stream
from slxc.errors import SlxcError
from slxc.result import CommandError, Result

log = logging.getLogger("slxc.commands")

Spawn = Callable[[Sequence[str], bool], Process]
_RUN_AS = "/usr/libexec/slxc/run-as"


class RunningCommand:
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
        _check_words(command, env)
        variables = [f"{name}={value}" for name, value in env.items()]
        run_as = ["env", "SLXC_PLAIN=1", _RUN_AS] if plain else [_RUN_AS]
        self.process = spawn([*run_as, user, workdir or "", *variables, "--", *command], tty)
        self._received = {Stream.STDOUT: bytearray(), Stream.STDERR: bytearray()}
        self.output = self.process.output()
        self._pid = self._read_pid()

    def signal(self, number: signal.Signals) -> None:
        """Signal the command's process group, as a terminal would."""
        # The shell's own kill, since that of procps 4.0.7 refuses a group.
        kill = self._spawn(["sh", "-c", f"kill -{number:d} -{self._pid}"], False)
        list(kill.output())
        kill.close()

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
        threading.Thread(target=self.feed, args=[_chunks(file)], daemon=True).start()
        with self.deadline(timeout):
            for stream, data in self.output:
                if stdout and stream == Stream.STDOUT:
                    stdout.write(data)
                else:
                    self._received[stream] += data
        result = self._result(self.process.exit_status())
        self.process.close()
        log.log(logging.DEBUG if quiet else logging.INFO, "%r", result)
        return result

    def feed(self, chunks: Iterator[bytes]) -> None:
        with suppress(OSError):  # the command ended without reading it all
            for chunk in chunks:
                self.process.write(chunk)
        self.process.close_input()

    def _read_pid(self) -> int:
        """run-as prints the process id first, or else why it could not start the command."""
        said = {Stream.STDOUT: b"", Stream.STDERR: b""}
        for stream, data in self.output:
            said[stream] += data
            if found := re.match(rb"(\d+)\r?\n", said[Stream.STDOUT]):
                said[Stream.STDOUT] = said[Stream.STDOUT][found.end() :]
                self.output = chain([each for each in said.items() if each[1]], self.output)
                return int(found[1])
        self.process.close()
        reason = b"".join(said.values()).decode(errors="replace").strip() or "the node stopped"
        raise SlxcError(f"cannot run {self._command[0]} on {self._node}: {reason}")

    @contextmanager
    def deadline(self, timeout: float | None) -> Iterator[None]:
        expired = threading.Event()

        def abandon() -> None:
            # TERM rather than KILL, so that srun and salloc give their jobs up.
            with suppress(SlxcError):
                self.signal(signal.SIGTERM)
            self.process.hang_up()

        def expire() -> None:
            expired.set()
            abandon()

        timer = threading.Timer(timeout or 0, expire)
        timer.daemon = True
        if timeout is not None:
            timer.start()
        try:
            yield
        except KeyboardInterrupt:
            abandon()
            raise
        finally:
            timer.cancel()
        if expired.is_set():
            self.process.close()
            raise SlxcError(
                f"timed out after {timeout:g} s: {shlex.join(self._command)}",
                details=repr(self._result(-signal.SIGTERM)),
            )

    def _result(self, status: int) -> Result:
        stdout, stderr = map(bytes, self._received.values())
        return Result(self._command, self._node, self._user, status, stdout, stderr)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with suppress(ValueError):  # the command has ended, and the caller has closed the file
        while chunk := file.read(1 << 20):
            yield chunk


def _check_words(command: Sequence[str], env: Mapping[str, str]) -> None:
    if not command:
        raise SlxcError("the command is empty")
    for name in env:
        if not re.fullmatch(r"[^-=][^=]*", name):
            raise SlxcError(f"{name!r} cannot name an environment variable")
    if any("\0" in str(word) for word in [*command, *env, *env.values()]):
        raise SlxcError("a command and its environment cannot hold a NUL character")
