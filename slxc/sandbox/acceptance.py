"""A change counts only once Slurm has loaded it. The agent's `acceptance` is the other half."""

import secrets
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress

from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.agent import AgentError
from slxc.connection.crashes import explanation
from slxc.connection.daemons import Refused, probes_of
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.waiting import TimedOut


class Change:
    """What one `up` or `reload` installs in nodes that stay."""

    def __init__(self, cluster: ClusterConnection, progress: Progress) -> None:
        self._progress = progress
        self._cluster, self._id, self._began = cluster, secrets.token_hex(8), time.time()
        self.restarted: dict[str, list[str]] = {}
        """Each daemon with its nodes."""

    def confirm(self, nodes: Collection[str], *, is_reconfigured: bool = False) -> None:
        cluster = self._cluster
        in_control = cluster.answering_controller()

        def confirm(node: NodeConnection) -> dict[str, list[str]]:
            daemons = sorted((d for d in node.daemons if d.loads_slurm), key=lambda d: d.stage)
            try:
                found: dict[str, list[str]] = node.call(
                    "acceptance.confirm",
                    operation=self._id,
                    probes=probes_of(daemons),
                    patience=node.daemons.patience,
                    is_reconfigured=is_reconfigured,
                    is_in_control=node is in_control,
                    is_login=node is cluster.login,
                )
            except AgentError as error:
                raise Refused(
                    f"Slurm refuses the change on {node.name}", details=error.details
                ) from None
            return found

        chosen = [node for name, node in cluster.nodes.items() if name in nodes]
        replies = in_parallel(confirm, chosen)
        for node, reply in zip(chosen, replies, strict=True):
            for daemon in reply["restarted"]:
                self.restarted.setdefault(daemon, []).append(node.name)
        needed = {each.name for node in chosen for each in node.daemons if each.loads_slurm}
        for daemon in sorted(needed.difference(*(each["running"] for each in replies))):
            self._progress.warn(f"No {daemon} is running that could have tried the change.")

    @contextmanager
    def undone_if_refused(
        self, nodes: Collection[str], on_undo: Callable[[], None] = lambda: None, lost: str = ""
    ) -> Iterator[None]:
        """For a block that changes those nodes and confirms that.

        `lost` names the nodes that the block removes or replaces, which cannot be taken back.
        """
        try:
            yield
        except (Refused, TimedOut) as error:
            cluster = self._cluster
            running = [each for each in cluster.running_nodes() if each.name in nodes]
            evidence = [error.details, explanation(running, self._began), self._new_settings()]
            error.details = "\n".join(filter(None, evidence))
            self._progress.step("Going back to the last good version")
            try:
                if self._undo(running, on_undo):
                    but = f", but is without {lost} until the next `slxc up`" if lost else ""
                    error.cure = f"The cluster keeps its last good version{but}. "
                    error.cure += "Mend that and try again."
            except SlxcError as failure:
                error.cure = f"slxc put the earlier files back, and yet: {failure.brief}. "
                error.cure += "Mend the cause, and run `slxc up`."
            raise

    def _new_settings(self) -> str:
        with suppress(SlxcError):
            if lines := self._cluster.controller.call(
                "acceptance.changed_settings", operation=self._id
            ):
                return "\n".join(["These lines were new:", *(f"  {each}" for each in lines)])
        return ""

    def _undo(self, nodes: list[NodeConnection], on_undo: Callable[[], None]) -> bool:
        found = in_parallel(lambda node: node.call("last_good.restore", operation=self._id), nodes)
        stopped = {node: each for node, each in zip(nodes, found, strict=True) if each is not None}
        if stopped:
            on_undo()
            in_parallel(lambda node: node.daemons.start(stopped[node]), stopped)
            self.confirm([node.name for node in stopped])
        return bool(stopped)
