"""What Slurm thinks of nodes, and telling it of those that go and come back."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from slxc.connection.daemons import start_timeout
from slxc.connection.node import NodeConnection
from slxc.layout import script_path
from slxc.parallel import in_parallel
from slxc.services.cloud import POWER
from slxc.slurm.login import DEFAULT_TIMEOUT
from slxc.waiting import NotYet, wait_for

SUSPICION_DELAY = 1.5
"""Seconds. A healthy start is over by then, and is not slowed by looking for failures."""
_MOST_NAMED = 20
_IN_SERVICE = ("idle", "mixed", "allocated", "completing", "reserved", "maint", "planned")
_WITH_JOBS = ("mixed", "allocated", "completing", "draining", "failing", "maint", "reserved")


@dataclass(frozen=True)
class SlurmState:
    state: str
    reason: str

    @property
    def in_service(self) -> bool:
        return self.state.startswith(_IN_SERVICE) and "*" not in self.state

    @property
    def is_powered_down(self) -> bool:
        """Or on its way there."""
        return self.state.endswith(("~", "%"))

    @property
    def is_missed(self) -> bool:
        return "*" in self.state or self.state.startswith(("down", "unknown"))


def slurm_states(controller: NodeConnection) -> dict[str, SlurmState]:
    """Raises NotYet while the controller does not answer."""
    answer = controller.ask([script_path("node-states")], timeout=DEFAULT_TIMEOUT)
    if not answer.ok:
        raise NotYet(answer.stderr)
    rows = (line.split("|", 2) for line in answer.stdout.splitlines())
    return {name: SlurmState(state, "" if why == "none" else why) for name, state, why in rows}


def give_up_jobs(controller: NodeConnection, nodes: Collection[str]) -> None:
    """Has Slurm requeue or fail the jobs of nodes that have lost them.

    It would itself, but only by a node's uptime, and that is the host's.
    """
    try:
        states = slurm_states(controller) if nodes else {}
    except NotYet:
        return
    by_reason: dict[str, list[str]] = {}
    nodes = set(nodes)
    for name, each in states.items():
        if name in nodes and each.state.startswith(_WITH_JOBS):
            by_reason.setdefault(each.reason or "Restarted", []).append(name)
    for reason, names in by_reason.items():
        _update(controller, names, "State=DOWN", f"Reason={reason}")


def return_to_service(controller: NodeConnection, nodes: Collection[NodeConnection]) -> None:
    """Whatever the site's ReturnToService says. A drained node stays drained."""
    by_name, began = {name: node for node in nodes for name in node.slurm_names}, time.monotonic()
    in_cloud = [node for node in nodes if "power" in node.daemons.names]

    def are_back() -> None:
        states = slurm_states(controller)
        # A new container is off, whatever Slurm believes.
        in_use = (n for n in in_cloud if n.name in states and not states[n.name].is_powered_down)
        in_parallel(lambda node: node.ask([POWER, "on"], timeout=DEFAULT_TIMEOUT), list(in_use))
        in_cloud.clear()
        missed = {name: states[name].state for name in by_name if name in states}
        missed = {name: state for name, state in missed.items() if states[name].is_missed}
        if down := [name for name, state in missed.items() if state.startswith("down")]:
            _update(controller, down, "State=RESUME")
        if missed and time.monotonic() > began + SUSPICION_DELAY:
            by_name[next(iter(missed))].daemons.raise_if_any_failed()
        if missed:
            raise NotYet(
                ", ".join(f"{name} is {missed[name]}" for name in list(missed)[:_MOST_NAMED])
            )

    if nodes:
        wait_for("Slurm to take the nodes back", are_back, timeout=start_timeout() + len(by_name))


def _update(controller: NodeConnection, nodes: list[str], *settings: str) -> None:
    command = ["scontrol", "update", f"NodeName={','.join(nodes)}", *settings]
    controller.ask(command, timeout=DEFAULT_TIMEOUT)
