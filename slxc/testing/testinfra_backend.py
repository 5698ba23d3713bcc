"""testinfra's connection to slxc://CLUSTER/NODE."""

from functools import cached_property
from typing import Any

from testinfra.backend.base import BaseBackend, CommandResult

from slxc.cluster import Node, attach
from slxc.errors import SlxcError


class NodeBackend(BaseBackend):
    """As over ssh, commands run as a user, and testinfra adds `sudo` when it is asked to."""

    NAME = "slxc"

    def get_encoding(self) -> str:
        return "utf-8"

    def run(self, command: str, *args: str, **_: Any) -> CommandResult:
        text = self.get_command(command, *args)
        done = self._node.run(["sh", "-c", text], check=False)
        return self.result(done.returncode, text.encode(), done.stdout_bytes, done.stderr_bytes)

    @cached_property
    def _node(self) -> Node:
        """Found on first use, so that collecting tests needs no cluster."""
        name, _, node = self.hostname.partition("/")
        if not name:
            raise SlxcError(
                f"{self.get_pytest_id()} names no cluster", cure="Write slxc://CLUSTER/NODE."
            )
        cluster = attach(name)
        return cluster.node(node) if node else cluster.login
