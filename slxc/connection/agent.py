"""Requests to the agent of slxc/guest/agent, whose sources travel with each."""

import json
import os
import shutil
from collections.abc import Mapping
from functools import cache
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from slxc.errors import SlxcError, last_lines
from slxc.layout import AGENT, script_path
from slxc.result import Result

# An image has the first only where the system's own is too old.
_CHOICE = '[ -e "$0" ] && exec "$0" "$@"; exec /usr/bin/python3 "$@"'
_PYTHON = ("/bin/sh", "-c", _CHOICE, script_path("python3"), "-I", "-S", "-X", "utf8")
_RUN_FIRST_LINE = "import sys; exec(eval(sys.stdin.buffer.readline()))"


class AgentError(SlxcError):
    """The node runs, and could not do what was asked. The details say why."""

    def __init__(self, node: str, function: str, reason: str) -> None:
        super().__init__(f"{function} failed on {node}", details=reason)


def command_for(function: str) -> list[str]:
    """The last word only names the request in a list of processes."""
    return [*_PYTHON, "-c", _RUN_FIRST_LINE, function]


def request(function: str, arguments: Mapping[str, object]) -> bytes:
    bootstrap, files = _sources()
    body = {"files": files, "function": function, "arguments": arguments}
    return f"{bootstrap!a}\n{json.dumps(body)}\n".encode()


def request_with(archive: IO[bytes], function: str, arguments: Mapping[str, object]) -> IO[bytes]:
    """The function gets the archive's size, and reads it from its input."""
    size, whole = archive.seek(0, os.SEEK_END), SpooledTemporaryFile(8 << 20)  # noqa: SIM115
    archive.seek(0)
    whole.write(request(function, {**arguments, "size": size}))
    shutil.copyfileobj(archive, whole)
    whole.seek(0)
    return whole


def result_of(function: str, done: Result) -> Any:
    if not (done.ok and done.stdout_bytes):
        reason = last_lines(done.stderr) or f"its agent ended with status {done.returncode}"
        raise AgentError(done.node, function, reason)
    reply = json.loads(done.stdout_bytes)
    if "error" in reply:
        raise AgentError(done.node, function, reply["error"])
    return reply["result"]


@cache
def _sources() -> tuple[str, dict[str, str]]:
    paths = [*AGENT.glob("[a-z]*.py"), AGENT / "layout.json"]
    files = {path.name: path.read_text(encoding="utf-8") for path in paths}
    return files.pop("bootstrap.py"), files
