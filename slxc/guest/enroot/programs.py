"""Running other programs, without the cost of importing subprocess."""

import fcntl
import os

from slxc.guest.enroot import EnrootError, files, linux
from slxc.guest.enroot.termination import Terminated

DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin"


class Killed(EnrootError):
    def __init__(self, program: str, signal: int) -> None:
        hint = " (is the job short of memory?)" if signal == linux.SIGKILL else ""
        super().__init__(f"{program} was killed by signal {signal}{hint}")


def find(program: str, environ: dict[str, str]) -> str:
    if "/" in program:
        return program
    for folder in (environ.get("PATH") or DEFAULT_PATH).split(":"):
        if os.access(path := f"{folder}/{program}", os.X_OK) and os.path.isfile(path):
            return path
    raise EnrootError(f"Command not found: {program}")


def spawn(command: list[str], environ: dict[str, str], streams: dict[int, int]) -> int:
    """Start a program. `streams` maps its descriptors to ours; others are inherited."""
    # Out of the way first, since one of ours may have the number that another is to get.
    copies = {
        theirs: fcntl.fcntl(ours, fcntl.F_DUPFD_CLOEXEC, 10) for theirs, ours in streams.items()
    }
    try:
        return os.posix_spawn(
            find(command[0], environ),
            command,
            environ,
            file_actions=[(os.POSIX_SPAWN_DUP2, copy, theirs) for theirs, copy in copies.items()],
            setsigmask=(),
            setsigdef=(linux.SIGPIPE, linux.SIGTERM, linux.SIGXFSZ),
        )
    finally:
        for copy in copies.values():
            os.close(copy)


def wait(pid: int) -> int:
    """The exit status, or minus the signal that killed it."""
    try:
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except Terminated:
        os.kill(pid, linux.SIGTERM)
        os.waitpid(pid, 0)
        raise Terminated(f"received SIGTERM, forwarding to child {pid}") from None


def capture(
    command: list[str],
    environ: dict[str, str],
    input: str | int = "",
    more_streams: dict[int, int] | None = None,
) -> tuple[int, str, str]:
    """Run a program on a text or a descriptor. Returns its status, output and errors."""
    stdin = files.in_memory(input) if isinstance(input, str) else os.dup(input)
    streams = {0: stdin, 1: files.in_memory(), 2: files.in_memory()}
    try:
        status = wait(spawn(command, environ, streams | (more_streams or {})))
        return status, files.contents(streams[1]), files.contents(streams[2])
    finally:
        for descriptor in streams.values():
            os.close(descriptor)


def run(command: list[str], environ: dict[str, str], input: str | int = "") -> str:
    """Run a program that must succeed, and return its output."""
    status, output, errors = capture(command, environ, input)
    if status < 0:
        raise Killed(command[0], -status)
    if status != 0:
        last_lines = [line for line in (errors or output).splitlines() if line.strip()][-8:]
        raise EnrootError(
            "\n".join([f"{command[0]} exited with return code {status}", *last_lines])
        )
    return output


def delete_tree(path: str, environ: dict[str, str]) -> None:
    """Copes with unreadable folders, follows no link and stays on one filesystem."""
    remove = ["rm", "-rf", "--one-file-system", "--", path]
    if capture(remove, environ)[0] != 0:
        widen = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
        capture(["find", path, "-xdev", *widen], environ)
        run(remove, environ)
