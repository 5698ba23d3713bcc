"""One of the nodes that share a container."""

from collections.abc import Sequence
from typing import Literal

from slxc.backends import Process
from slxc.connection.daemons import Daemons
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError
from slxc.services import pack
from slxc.slurm.login import DEFAULT_TIMEOUT


class PackedConnection(NodeConnection):
    """Commands and the agent run in the node's namespaces, and so see only what is its own."""

    def __init__(self, container: NodeConnection, name: str) -> None:
        super().__init__(container.backend, container.cluster, name)
        self.container = container
        self.daemons = Daemons(self, pack.daemons_of(name), marks=container.daemons.marks)

    def read(self, path: str) -> bytes:
        """As the container sees it."""
        return self.container.read(path)

    def set_running(self, running: bool) -> None:
        self._switch("packed.set_running", name=self.name, running=running)

    def disrupt(self, how: Literal["kill", "freeze"]) -> None:
        self._switch(f"packed.{how}", names=[self.name])

    def _switch(self, function: str, **arguments: object) -> None:
        try:
            self.container.call(function, timeout=DEFAULT_TIMEOUT, **arguments)
        except SlxcError as error:
            error.brief = f"cannot switch {self.name}: {error.brief}"
            raise

    def _spawn(self, command: Sequence[str], tty: bool) -> Process:
        words = [pack.PROGRAM, "enter", self.name, *command]
        return self.backend.spawn(self.cluster, self.container.name, words, tty=tty)
