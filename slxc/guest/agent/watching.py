"""Requests that last as long as their input is open, and so end with the host's process."""

import os
import signal
import sys
import time

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import read, remove, write


def follow(path: str) -> None:
    """Prints a log's last lines, and then new ones. There is no reply."""
    quiet = [(os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0)]
    tail = os.posix_spawnp("tail", ["tail", "-n10", "-F", path], os.environ, file_actions=quiet)
    sys.stdin.buffer.read()
    os.kill(tail, signal.SIGTERM)
    sys.exit()


def guard(group: int) -> None:
    """Ends a process group, unless the host sends a line before its input ends."""
    if not sys.stdin.buffer.readline():
        os.killpg(group, signal.SIGTERM)


def trace(run: str) -> str:
    """Prints an empty line once plugins record their callbacks, and replies with the record."""
    events = LAYOUT["trace"]
    remove(events)
    write(events, "")
    os.chmod(events, 0o666)
    print(flush=True)
    sys.stdin.buffer.read()
    # A slurmstepd's last callbacks come after srun has returned.
    rows = (line.split("\t") for line in read(events).splitlines())
    for pid in {row[2] for row in rows if row[11:] == [run]}:
        deadline = time.monotonic() + 1
        while os.path.exists(f"/proc/{pid}") and time.monotonic() < deadline:
            time.sleep(0.01)
    text = read(events)
    remove(events)
    return text
