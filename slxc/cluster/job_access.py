"""What the jobs of slxc.slurm need of a cluster."""

from collections.abc import Mapping, Sequence
from contextlib import suppress

from slxc.cluster import calls
from slxc.connection import ClusterConnection
from slxc.connection.command import RunningCommand
from slxc.connection.crashes import explanation
from slxc.connection.node_states import slurm_states
from slxc.errors import SlxcError
from slxc.result import Result
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.waiting import wait_for


class JobAccess:
    def __init__(self, cluster: ClusterConnection, last_bytes: int | None = None) -> None:
        """With `last_bytes`, it reads only the end of each file."""
        self._cluster = cluster
        self._reader = ["tail", f"--bytes={last_bytes}"] if last_bytes else ["cat"]

    def start(self, command: Sequence[str], *, user: str, env: Mapping[str, str]) -> RunningCommand:
        return calls.start(self._cluster, self._cluster.login, command, user=user, env=env)

    def ask(self, command: Sequence[str], *, user: str = "root") -> Result:
        return self._cluster.login.ask(command, user=user, timeout=DEFAULT_TIMEOUT)

    def read(self, node: str, path: str, *, user: str) -> bytes:
        command = [*self._reader, "--", path]
        if not (found := self.ask(command, user=user)).ok:
            with suppress(SlxcError):  # it is off, or gone
                found = self._cluster.node(node).ask(command, user=user, timeout=DEFAULT_TIMEOUT)
        return found.stdout_bytes

    def crashes(self, since: float) -> str:
        # A request to each node would slow down every expected failure.
        cluster = self._cluster
        return explanation(cluster.nodes.values(), since) if cluster.record.has_own_code else ""

    def tell_controller(self, request: str, job: int) -> None:
        controller = self._cluster.answering_controller()
        if controller.call("faults.prepare_job_events", timeout=DEFAULT_TIMEOUT):
            controller.daemons.stop("slurmctld")
            controller.daemons.start(["slurmctld"])
            wait_for("slurmctld to answer", lambda: slurm_states(controller))
        controller.call("faults.send_job_event", request=request, job=job, timeout=DEFAULT_TIMEOUT)
