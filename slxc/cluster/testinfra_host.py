"""Lets testinfra inspect a node."""

from collections.abc import Callable
from typing import Any

from testinfra.backend.base import BaseBackend, CommandResult
from testinfra.host import Host

from slxc.result import Result


class _Connection(BaseBackend):
    NAME = "slxc"

    def __init__(self, node: str, run_in_shell: Callable[[str], Result]) -> None:
        super().__init__(node)
        self._run_in_shell = run_in_shell

    def get_encoding(self) -> str:
        return "utf-8"

    def run(self, command: str, *args: str, **kwargs: Any) -> CommandResult:
        text = self.get_command(command, *args)
        done = self._run_in_shell(text)
        return self.result(done.returncode, text.encode(), done.stdout_bytes, done.stderr_bytes)


def host_of(node: str, run_in_shell: Callable[[str], Result]) -> Host:
    connection = _Connection(node, run_in_shell)
    host = Host(connection)
    connection.set_host(host)
    return host
