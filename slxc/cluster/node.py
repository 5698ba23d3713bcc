"""One node of a running cluster."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import TYPE_CHECKING

from slxc.cluster import calls
from slxc.cluster.access import forwarded
from slxc.cluster.gpu import Gpu, gpus_of
from slxc.connection import ClusterConnection, copying
from slxc.errors import SlxcError, last_lines
from slxc.result import Result
from slxc.slurm import NodeInfo, queries
from slxc.slurm.login import DEFAULT_TIMEOUT, DEFAULT_USER, complete
from slxc.waiting import NotYet, wait_for

if TYPE_CHECKING:
    from testinfra.host import Host


class Node:
    def __init__(self, cluster: ClusterConnection, name: str) -> None:
        self._cluster, self._connection = cluster, cluster.node(name)
        self.name = name

    def __repr__(self) -> str:
        return f"<Node {self.name} of {self._cluster.name}>"

    def run(
        self,
        command: Sequence[str],
        *,
        user: str = DEFAULT_USER,
        workdir: str | None = None,
        env: Mapping[str, str] | None = None,
        input: str | bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        """Run a command outside Slurm. A failure raises CommandError unless `check` is false."""
        running = calls.start(
            self._cluster, self._connection, command, user=user, workdir=workdir, env=env
        )
        return complete(running, input, timeout, check)

    @cached_property
    def host(self) -> "Host":
        """The node as a testinfra host, whose commands run as root."""
        from slxc.cluster.testinfra_host import host_of

        return host_of(
            self.name, lambda text: self.run(["sh", "-c", text], user="root", check=False)
        )

    @property
    def info(self) -> NodeInfo:
        """What Slurm says of it now."""
        for each in queries.nodes(self._cluster.login.ask):
            if each.name == self.name:
                return each
        raise SlxcError(f"{self.name} is not a compute node")

    @property
    def gpus(self) -> list[Gpu]:
        """Its simulated ones."""
        return gpus_of(self._connection)

    @property
    def daemons(self) -> tuple[str, ...]:
        return self._connection.daemons.names

    def stop(self) -> None:
        """Shut the node down. Its disks are kept."""
        self._connection.set_running(False)

    def start(self) -> None:
        """Start a stopped node, and wait until its daemons answer."""
        self._connection.set_running(True)
        self._connection.daemons.start()

    def stop_daemon(self, daemon: str) -> None:
        """Stop a daemon, until `start_daemon` or the node's next start."""
        self._connection.daemons.stop(daemon)

    def start_daemon(self, daemon: str) -> None:
        """Start a stopped daemon, and wait until it answers."""
        self._connection.daemons.start([daemon])

    def log(self, daemon: str) -> str:
        """A daemon's whole log. It can be read while the node is stopped."""
        return self._connection.daemons.log(daemon)

    def recent_log(self, daemon: str, *, until: str = "", timeout: float = 10) -> str:
        """A daemon's log since the test began, or since `Cluster.mark_logs`.

        Daemons may write after a command has returned, so this waits for the text `until`.
        """

        def read() -> str:
            if until not in (text := self._connection.daemons.recent_log(daemon)):
                raise NotYet(last_lines(text))
            return text

        return wait_for(f"{until!r} in the log of {daemon}", read, timeout=timeout)

    def forward(self, port: int, local_port: int = 0) -> AbstractContextManager[int]:
        """In a `with` block, offer one of the node's TCP ports on 127.0.0.1. Gives that port."""
        return forwarded(self._connection, port, local_port)

    def put(self, source: str | os.PathLike[str], target: str) -> None:
        """Copy a file or folder from the host, as `cp -r` would."""
        copying.copy_in(self._connection, os.fspath(source), target)

    def get(self, source: str, target: str | os.PathLike[str]) -> None:
        """Copy a file or folder to the host, as `cp -r` would."""
        copying.copy_out(self._connection, source, os.fspath(target))
