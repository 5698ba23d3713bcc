"""What clusters that share a slurmdbd need when one of them goes."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from slxc.backends import Backend, ClusterState
from slxc.connection.cluster import ClusterConnection
from slxc.connection.joining import name_in_slurm, readable_record, records_of_joiners
from slxc.connection.node import NodeConnection
from slxc.connection.node_states import return_to_service
from slxc.errors import SlxcError
from slxc.layout import script_path
from slxc.parallel import in_parallel
from slxc.services import Role
from slxc.slurm.login import DEFAULT_TIMEOUT
from slxc.state.record import Record, record_in


@contextmanager
def parting(backend: Backend, cluster: str, clusters: Mapping[str, ClusterState]) -> Iterator[None]:
    """Around a cluster's removal. What fails, as on a node that is off, does not stop that."""
    joiners = records_of_joiners(cluster, clusters)
    for name, record in joiners.items():
        leave_federation(backend, name, record)
    if own := readable_record(clusters.get(cluster)):
        leave_federation(backend, cluster, own)
    others = [ClusterConnection(backend, *each) for each in joiners.items()]
    nodes = [node for each in others for node in each.nodes.values()]
    # They remember addresses. And slurmctld has to save the accounts while slurmdbd answers.
    in_parallel(_stop_slurm, nodes)
    try:
        yield
    finally:
        in_parallel(_start_on_own_network, nodes)
    for each in others:
        with suppress(SlxcError):
            return_to_service(each.controller, each.running_nodes())


def _slurms_daemons(node: NodeConnection) -> list[str]:
    return [each.name for each in node.daemons if each.reads_slurm_conf]


def _stop_slurm(node: NodeConnection) -> None:
    with suppress(SlxcError):
        node.call("daemons.stop", daemons=_slurms_daemons(node), patience=30)


def _start_on_own_network(node: NodeConnection) -> None:
    with suppress(SlxcError):
        node.ask([script_path("prepare-network")], timeout=DEFAULT_TIMEOUT)
        node.daemons.start(_slurms_daemons(node))


def leave_federation(backend: Backend, cluster: str, record: Record) -> None:
    """Or the other clusters would go on offering it their jobs. Its history stays."""
    is_member = record.joined_cluster and record.accounting.get("federation")
    if is_member and (state := backend.clusters().get(str(record.joined_cluster))):
        command = ["sacctmgr", "--immediate", "modify", "cluster", name_in_slurm(cluster, record)]
        with suppress(SlxcError):  # it is off
            other = ClusterConnection(backend, state.name, record_in(state))
            other.node_with(Role.DATABASE).ask(
                [*command, "set", "federation="], timeout=DEFAULT_TIMEOUT
            )


def losses_of_others(cluster: str, clusters: Mapping[str, ClusterState]) -> list[str]:
    """What each other cluster loses when this one is removed."""
    losses = [
        f"{name} loses its accounting database, which was that of {cluster}, and its nodes change "
        "their addresses. Jobs that run may fail, and later ones are recorded nowhere. "
        f"Run `slxc up` for it once {cluster} is back, or without `join`."
        for name in records_of_joiners(cluster, clusters)
    ]
    if (own := readable_record(clusters.get(cluster))) and own.joined_cluster in clusters:
        losses.append(
            f"{own.joined_cluster} can no longer send jobs to {cluster}. Its database keeps the "
            f"accounts and the job history of {cluster}."
        )
    return losses
