"""Connects this process's streams, signals and terminal to a command in a node."""

import os
import shutil
import signal
import sys
import termios
import threading
import tty as terminal_modes
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress

from slxc.cluster import Node
from slxc.connection.command import RunningCommand

_FORWARDED = (
    signal.SIGINT,
    signal.SIGTERM,
    signal.SIGHUP,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_STDIN = 0


def run_attached(
    node: Node,
    command: Sequence[str],
    *,
    user: str,
    tty: bool = False,
    workdir: str | None = None,
    env: Mapping[str, str] | None = None,
    reads_input: bool = True,
    ends_with_caller: bool = False,
) -> int:
    term = {"TERM": os.environ.get("TERM", "xterm")} if tty else {}
    running = node._start(command, user=user, workdir=workdir, env={**term, **(env or {})}, tty=tty)
    for number in _FORWARDED:
        signal.signal(number, lambda received, _: running.signal(signal.Signals(received)))

    with ExitStack() as stack:
        if ends_with_caller:
            stack.enter_context(_ended_if_we_die(node, running))
        if tty and os.isatty(_STDIN):
            stack.enter_context(_raw_terminal(running))
        threading.Thread(
            target=running.feed, args=[_input() if reads_input else iter([])], daemon=True
        ).start()
        try:
            _relay(running)
        except BrokenPipeError:
            # Our reader has left, as `head` does. Tell the command what a pipe would.
            running.signal(signal.SIGPIPE)
            os._exit(128 + signal.SIGPIPE)
    return running.process.exit_status()


def run_shown(node: Node, command: Sequence[str], *, user: str) -> int:
    """Only its output is connected, and Ctrl-C ends both it and the caller."""
    running = node._start(command, user=user, env=None)
    running.process.close_input()
    try:
        with running.deadline(None):
            _relay(running)
        return running.process.exit_status()
    finally:
        running.process.close()


def _relay(running: RunningCommand) -> None:
    for stream, data in running.output:
        file = (sys.stdout, sys.stderr)[stream - 1].buffer
        file.write(data)
        file.flush()


def _input() -> Iterator[bytes]:
    # In a background job, reading the terminal then fails instead of stopping this process.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTTIN])
    with suppress(OSError):
        while chunk := os.read(_STDIN, 1 << 16):
            yield chunk


@contextmanager
def _ended_if_we_die(node: Node, running: RunningCommand) -> Iterator[None]:
    """SIGKILL cannot be passed on, but a watcher in the node sees its input end without a line."""
    script = f"read -r _ || kill -TERM -{running._pid}"
    watcher = node._start(["sh", "-c", script], user="root", env=None, plain=True)
    yield
    watcher.feed(iter([b"\n"]))
    list(watcher.output)
    watcher.process.close()


@contextmanager
def _raw_terminal(running: RunningCommand) -> Iterator[None]:
    def resize(*_: object) -> None:
        running.process.resize(*shutil.get_terminal_size())

    saved = termios.tcgetattr(_STDIN)
    terminal_modes.setraw(_STDIN, termios.TCSADRAIN)
    signal.signal(signal.SIGWINCH, resize)
    resize()
    try:
        yield
    finally:
        termios.tcsetattr(_STDIN, termios.TCSADRAIN, saved)
