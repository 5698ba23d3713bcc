"""Keeps nodes down while slurmctld starts, at which ReturnToService would bring them back."""

from collections.abc import Mapping
from contextlib import suppress

from slxc.connection import NodeConnection
from slxc.connection.node_states import slurm_states
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.spec.hostlist import fold
from slxc.waiting import NotYet, TimedOut, wait_for

_SECONDS_TO_REGISTER = 5


def drain_those_down(controller: NodeConnection) -> dict[str, str]:
    """So that they take no job meanwhile. Gives each with its reason."""
    try:
        states = slurm_states(controller)
    except NotYet:
        return {}
    down = {name: each.reason for name, each in states.items() if each.state == "down"}
    _update(controller, down, "DRAIN")
    return down


def set_down_again(controller: NodeConnection, down: Mapping[str, str]) -> None:
    def have_registered() -> None:
        command = ["sinfo", "--all", "-h", f"--nodes={fold(down)}", "--Format=StateComplete:99"]
        if "down" in controller.ask(command, timeout=DEFAULT_TIMEOUT).stdout.lower():
            raise NotYet("a node is still down")

    if down:
        with suppress(TimedOut):  # the site's ReturnToService leaves them down
            wait_for("nodes to register", have_registered, timeout=_SECONDS_TO_REGISTER)
    for state in ("DOWN", "UNDRAIN", "DOWN"):  # UNDRAIN takes the reason along
        _update(controller, down, state)


def _update(controller: NodeConnection, down: Mapping[str, str], state: str) -> None:
    for reason in set(down.values()):
        nodes = fold(name for name in down if down[name] == reason)
        words = [f"NodeName={nodes}", f"State={state}", f"Reason={reason}"]
        controller.ask(["scontrol", "update", *words], timeout=DEFAULT_TIMEOUT)
