"""The faults that nodes which share a container cannot have."""

from collections.abc import Sequence

from slxc.connection import ClusterConnection
from slxc.errors import SlxcError
from slxc.services import pack
from slxc.spec.hostlist import fold
from slxc.state.faults import FaultRecord


def refuse_if_not_for_packs(
    cluster: ClusterConnection, fault: FaultRecord, others: Sequence[FaultRecord]
) -> None:
    if not cluster.packed:
        return
    if fault.kind == "delay-files":
        raise SlxcError(
            "files cannot be delayed between nodes that share a container",
            cure="Remove per_container from cluster.toml.",
        )
    if fault.kind == "cut" and (packs := _packs_around(fault, cluster)):
        raise SlxcError(
            "a node that shares a container cannot be cut off, since it has no address of its own",
            cure=f"Name the whole of {fold(packs)}, or freeze the node.",
        )
    if fault.kind == "pause-daemon" and fault.targets[0] == pack.DAEMON.name:
        raise SlxcError(
            f"{pack.DAEMON.name} cannot be paused, since it only starts and stops the others",
            cure="Pause the slurmd of some nodes, or freeze the whole pack.",
        )
    # To undo either would undo the other too, or fail.
    for other in others:
        for inner, outer in [(fault, other), (other, fault)]:
            if _stops_nodes(outer) and (both := _packs_around(inner, cluster) & {*outer.nodes}):
                raise SlxcError(
                    f"{fold(both)} and a node in it cannot both have a fault",
                    cure=f"Undo fault {other.id} first.",
                )


def _packs_around(fault: FaultRecord, cluster: ClusterConnection) -> set[str]:
    return {cluster.packed[name].container.name for name in fault.touches if name in cluster.packed}


def _stops_nodes(fault: FaultRecord) -> bool:
    return fault.kind in ("kill", "freeze", "reboot") or fault.targets == [pack.DAEMON.name]
