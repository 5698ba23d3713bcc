"""Small files and other programs."""

import json
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from subprocess import CompletedProcess
    from typing import IO


class Failure(Exception):
    """Its text goes to the host, as the reason why a request failed."""


def answer(function: str, arguments: dict[str, object]) -> None:
    """Calls that of the agent, and prints the reply."""
    module, _, name = function.partition(".")
    call = getattr(__import__(f"slxc.guest.agent.{module}", fromlist=[name]), name)
    try:
        reply = {"result": call(**arguments)}
    except (Failure, OSError) as error:
        reply = {"error": str(error)}
    print(json.dumps(reply))


def read(path: str) -> str:
    """Empty if the file is absent, as that of a process which has just ended."""
    try:
        with open(path, "rb") as file:
            return os.fsdecode(file.read())
    except (FileNotFoundError, NotADirectoryError, ProcessLookupError):
        return ""


def write(path: str, text: str, *, append: bool = False) -> None:
    with open(path, "ab" if append else "wb") as file:
        file.write(os.fsencode(text))


def remove(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)


def names_in(folder: str) -> list[str]:
    return sorted(os.listdir(folder)) if os.path.isdir(folder) else []


def attempt(*command: str, stdin: "IO[bytes] | None" = None) -> "CompletedProcess[str]":
    import subprocess  # slow to import, and many requests start no program

    return subprocess.run(
        command,
        stdin=stdin or subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
    )


def run(*command: str, stdin: "IO[bytes] | None" = None) -> str:
    """Its output. It must succeed."""
    if (done := attempt(*command, stdin=stdin)).returncode != 0:
        raise Failure(done.stderr or done.stdout or f"{command[0]} gave status {done.returncode}")
    return done.stdout


def await_that(is_so: "Callable[[], object]", what: str, seconds: float = 30) -> None:
    deadline = time.monotonic() + seconds
    while not is_so():
        if time.monotonic() > deadline:
            raise Failure(f"waited {seconds:g} s in vain until {what}")
        time.sleep(0.01)


def received(size: int) -> "IO[bytes]":
    """The request's archive, read whole, so that a killed slxc leaves no work half done."""
    file = os.fdopen(os.memfd_create("request"), "w+b")
    while chunk := sys.stdin.buffer.read(min(1 << 20, size - file.tell())):
        file.write(chunk)
    if file.tell() != size:
        raise Failure("the request was cut short")
    file.seek(0)
    return file
