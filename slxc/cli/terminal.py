"""Connects this process's streams, signals and terminal to a command in a node."""

import os
import shutil
import signal
import sys
import termios
import threading
import tty as terminal_modes
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress

from slxc.cli import streams
from slxc.connection import NodeConnection
from slxc.connection.command import RunningCommand

_ENDING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_FORWARDED = (*_ENDING, signal.SIGUSR1, signal.SIGUSR2)
_SECONDS_TO_END = 10


def run_attached(
    running: RunningCommand,
    *,
    tty: bool = False,
    input: Iterator[bytes] | None = None,
    ended_by: NodeConnection | None = None,
) -> int:
    """`input` takes the place of this process's own.

    `ended_by` is the command's node, if that is to end it when this process is killed.
    """
    streams.guard()
    _, cut_short_by = running.pid, 0  # until it has started, a signal gives it up

    def forward(number: int, _: object) -> None:
        nonlocal cut_short_by
        running.signal(signal.Signals(number))
        if number in _ENDING and _ends_with_output_stuck(running):
            streams.drop_stalled()
            cut_short_by = number

    for number in _FORWARDED:
        signal.signal(number, forward)

    with ExitStack() as stack:
        if ended_by:
            stack.enter_context(_ended_if_we_die(ended_by, running))
        if tty and sys.stdin.isatty():
            stack.enter_context(_raw_terminal(running))
        threading.Thread(target=running.feed, args=[input or input_chunks()], daemon=True).start()
        _relay(running)
    return 128 + cut_short_by if cut_short_by else running.exit_status()


def terminal_variables(tty: bool) -> dict[str, str]:
    return {"TERM": os.environ.get("TERM", "xterm")} if tty else {}


def run_shown(node: NodeConnection, command: Sequence[str], *, user: str) -> int:
    """Only its output is connected, and Ctrl-C ends both it and the caller."""
    running = node.start(command, user=user, env=None)
    with closing(running.process) as process:
        process.close_input()
        _relay(running)
        return process.exit_status()


def _ends_with_output_stuck(running: RunningCommand) -> bool:
    """A reader that has stalled would keep this process alive after the command."""
    for _ in range(_SECONDS_TO_END):
        if not streams.stalled(seconds=1):
            return False
        if running.has_ended():
            return True
    return False


def _relay(running: RunningCommand) -> None:
    with running.deadline(None):
        try:
            for stream, data in running.output:
                file = (sys.stdout, sys.stderr)[stream - 1].buffer
                file.write(data)
                file.flush()
        except streams.ReaderLeft:
            # Tell the command what a pipe would. The deadline ends one that ignores that.
            running.signal(signal.SIGPIPE)
            raise


def input_chunks() -> Iterator[bytes]:
    # In a background job, reading the terminal then fails instead of stopping this process.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(OSError):
        while chunk := os.read(sys.stdin.fileno(), 1 << 16):
            yield chunk


@contextmanager
def _ended_if_we_die(node: NodeConnection, running: RunningCommand) -> Iterator[None]:
    """SIGKILL cannot be passed on, but a watcher in the node sees its input end without a line."""
    watcher = node.begin("watching.guard", group=running.pid)
    yield
    watcher.feed(iter([b"\n"]))
    list(watcher.output)
    watcher.process.close()


@contextmanager
def _raw_terminal(running: RunningCommand) -> Iterator[None]:
    def resize(*_: object) -> None:
        running.process.resize(*shutil.get_terminal_size())

    saved = termios.tcgetattr(sys.stdin)
    terminal_modes.setraw(sys.stdin, termios.TCSADRAIN)
    signal.signal(signal.SIGWINCH, resize)
    resize()
    try:
        yield
    finally:
        termios.tcsetattr(sys.stdin, termios.TCSADRAIN, saved)
