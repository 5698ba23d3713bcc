"""Switching nodes that exist off and on again."""

from collections.abc import Sequence
from contextlib import suppress

from slxc.connection.node import NodeConnection
from slxc.connection.node_states import give_up_jobs
from slxc.errors import SlxcError
from slxc.parallel import counted
from slxc.progress import Progress


def switch_on(
    controller: NodeConnection, nodes: Sequence[NodeConnection], progress: Progress
) -> None:
    """The controller goes first, and hears that the others have lost their jobs."""
    others = [node for node in nodes if node is not controller]
    if controller in nodes:
        controller.set_running(True)
    with suppress(SlxcError):  # the caller may be about to mend it, or else will find out
        if controller in nodes and others:
            controller.daemons.wait_until_answering(["slurmctld"])
        give_up_jobs(controller, [node.name for node in others])
    counted(lambda node: node.set_running(True), others, progress)


def switch_off(
    controller: NodeConnection, nodes: Sequence[NodeConnection], progress: Progress
) -> None:
    """slurmctld goes first, lest it give the queue to the last nodes, and its node goes last."""
    with suppress(SlxcError):  # it is off already
        controller.daemons.stop("slurmctld")
    others = [node for node in nodes if node is not controller]
    counted(lambda node: node.set_running(False), others, progress)
    controller.set_running(False)
