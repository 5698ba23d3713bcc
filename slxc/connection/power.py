"""Switching nodes that exist off and on again."""

from collections.abc import Sequence
from contextlib import suppress

from slxc.connection.cluster import ClusterConnection
from slxc.connection.node import NodeConnection
from slxc.connection.node_states import give_up_jobs
from slxc.errors import SlxcError
from slxc.parallel import counted, in_parallel
from slxc.progress import Progress
from slxc.services import Role


def switch_on(
    cluster: ClusterConnection, nodes: Sequence[NodeConnection], progress: Progress
) -> None:
    """Compute nodes go last, once the controller has heard that they have lost their jobs."""
    cluster.make_stand_ins()
    all_compute = set(cluster.nodes_with(Role.COMPUTE))
    compute = [node for node in nodes if node.container in all_compute]
    in_parallel(lambda node: node.set_running(True), set(nodes).difference(compute))
    if compute:
        with suppress(SlxcError):  # the caller may be about to mend it, or else will find out
            if cluster.controller in nodes:
                cluster.controller.daemons.wait_until_answering(["slurmctld"])
            names = [name for node in compute for name in node.slurm_names]
            give_up_jobs(cluster.answering_controller(), names)
    counted(lambda node: node.set_running(True), compute, progress)


def switch_off(
    cluster: ClusterConnection, nodes: Sequence[NodeConnection], progress: Progress
) -> None:
    """slurmctld goes first, lest it give the queue to the last nodes. The homes' node goes last."""
    for node in [*cluster.nodes_with(Role.BACKUP), cluster.controller]:
        with suppress(SlxcError):  # it is off already
            node.daemons.stop("slurmctld")
    storage = cluster.node_with(Role.STORAGE)
    others = [node for node in nodes if node is not storage]
    counted(lambda node: node.set_running(False), others, progress)
    storage.set_running(False)
