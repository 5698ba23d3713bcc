"""Stopping, starting and removing a whole cluster."""

from pathlib import Path

from slxc import faults
from slxc.backends import Backend
from slxc.backends.protocol import NodeLost
from slxc.cluster import access
from slxc.connection import ClusterConnection
from slxc.connection.lock import changing
from slxc.connection.node_states import return_to_service
from slxc.connection.parting import losses_of_others, parting
from slxc.connection.power import switch_off, switch_on
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.paths import cluster_folder
from slxc.progress import Progress


def stop(cluster: ClusterConnection, progress: Progress) -> None:
    with changing(cluster.name, progress):
        cluster.state().refuse_if_a_host_is_silent()
        faults.lift(cluster)
        states = cluster.state().nodes
        progress.step(f"Stopping {len(cluster.record.nodes_in(cluster.nodes))} nodes")
        nodes = [node for name, node in cluster.nodes.items() if name in states]
        switch_off(cluster, nodes, progress)
        _mark_of_stop(cluster.name).parent.mkdir(exist_ok=True)
        _mark_of_stop(cluster.name).touch()


def start(cluster: ClusterConnection, progress: Progress) -> None:
    with changing(cluster.name, progress):
        cluster.state().refuse_if_a_host_is_silent()
        faults.lift(cluster)
        state = cluster.state()
        if unfinished := [name for name in cluster.nodes if state.nodes.get(name, "new") == "new"]:
            raise NodeLost(cluster.name, unfinished[0])
        if state.disconnected:
            raise SlxcError(
                f"the network of {cluster.name} has lost {min(state.disconnected)}",
                cure=f"Reconnect with `slxc up --name {cluster.name}`.",
            )
        progress.step(f"Starting {len(cluster.record.nodes_in(cluster.nodes))} nodes")
        stopped = [node for name, node in cluster.nodes.items() if state.nodes[name] != "running"]
        switch_on(cluster, stopped, progress)
        in_parallel(lambda node: node.daemons.start(), cluster.nodes.values())
        return_to_service(cluster.controller, cluster.nodes.values())
        _mark_of_stop(cluster.name).unlink(missing_ok=True)


def remove(backend: Backend, cluster: str, progress: Progress) -> None:
    """For a caller that holds the cluster's lock."""
    clusters = backend.clusters()
    for loss in losses_of_others(cluster, clusters):
        progress.warn(loss)
    with parting(backend, cluster, clusters):
        backend.remove(cluster)
    access.forget(cluster)


def warn_if_gone_since_stop(cluster: str, progress: Progress, *, is_gone: bool) -> None:
    """A prune can take all of a stopped cluster, and then the engine has nothing to tell it by."""
    if is_gone and _mark_of_stop(cluster).exists():
        progress.warn(
            f"You stopped a cluster named {cluster}, and the engine no longer has any of it. "
            "A prune of its volumes may have removed it. This one starts empty."
        )
    _mark_of_stop(cluster).unlink(missing_ok=True)


def _mark_of_stop(cluster: str) -> Path:
    return cluster_folder(cluster) / "stopped"
