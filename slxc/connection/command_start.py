"""Starting and signalling a command, in threads that a caller need not wait for."""

import re
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import ExitStack, closing, suppress
from itertools import chain
from typing import NamedTuple, TypeVar

from slxc.backends import Process, Stream
from slxc.errors import SlxcError
from slxc.parallel import in_thread

T = TypeVar("T")
Spawn = Callable[[Sequence[str], bool], Process]

# A stalled engine may act on a request after its sender has exited. Then the answer never comes.
_ASK_FIRST = ["sh", "-c", 'echo; read -r _ && exec "$@"', "sh"]


class Started(NamedTuple):
    process: Process
    output: Iterator[tuple[Stream, bytes]]
    pid: int


class GivenUp(SlxcError):
    def __init__(self) -> None:
        super().__init__("the command was given up before the engine answered")


class NotStarted(SlxcError):
    """The engine took the command, and its output ended before it had begun."""


def give_up(future: Future[T]) -> bool:
    """Wake whoever waits for it. False if it has its outcome already."""
    with suppress(InvalidStateError):
        future.set_exception(GivenUp())
        return True
    return False


def start(spawn: Spawn, words: Sequence[str], tty: bool, what: str) -> Future[Started]:
    """If the future is given up, the command does not start, or else is ended."""
    future: Future[Started] = Future()

    def run() -> Started:
        with ExitStack() as unless_started:
            # A terminal would echo the answer, and its input has no end.
            process = spawn(words if tty else [*_ASK_FIRST, *words], tty)
            unless_started.callback(process.close)
            output = process.output()
            if not tty:
                _, output = _take(output, rb"()\n", what)
                if future.done():
                    raise GivenUp
                with suppress(OSError):  # the output will say why
                    process.write(b"\n")
            pid, output = _take(output, rb"(\d+)\r?\n", what)
            started = Started(process, output, int(pid))
            try:
                future.set_result(started)
            except InvalidStateError:
                kill(spawn, signal.SIGTERM, -started.pid)
                raise GivenUp from None
            unless_started.pop_all()
            return started

    return in_thread(future, run)


def kill(spawn: Spawn, number: int, pid: int) -> bool:
    """False if there is no such process. That of procps 4.0.7 would refuse a group."""
    with closing(spawn(["busybox", "kill", f"-{number:d}", str(pid)], False)) as process:
        return not any(data for _, data in process.output())


def _take(
    output: Iterator[tuple[Stream, bytes]], line: bytes, what: str
) -> tuple[bytes, Iterator[tuple[Stream, bytes]]]:
    """The group of the expected line, and the rest. Any other output says why there is no start."""
    said = {Stream.STDOUT: b"", Stream.STDERR: b""}
    for stream, data in output:
        said[stream] += data
        if found := re.match(line, said[Stream.STDOUT]):
            said[Stream.STDOUT] = said[Stream.STDOUT][found.end() :]
            return found[1], chain([each for each in said.items() if each[1]], output)
    reason = b"".join(said.values()).decode(errors="backslashreplace").strip()
    raise NotStarted(f"cannot run {what}: {reason or 'the node stopped'}")
