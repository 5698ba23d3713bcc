"""A cluster's life, from `up` to `down`."""

from typing import TYPE_CHECKING

from slxc.cluster.calls import Call
from slxc.cluster.cluster import Cluster, attach
from slxc.cluster.faults import Fault
from slxc.cluster.gpu import Gpu
from slxc.cluster.node import Node
from slxc.connection.crashes import Crash
from slxc.lazy import from_modules
from slxc.services.mail import Mail

if TYPE_CHECKING:
    from slxc.cluster.lifecycle import down, restore, up
    from slxc.snapshots.store import Snapshot
else:
    __getattr__ = from_modules(__name__, ["lifecycle"])

__all__ = [
    "Call",
    "Cluster",
    "Crash",
    "Fault",
    "Gpu",
    "Mail",
    "Node",
    "Snapshot",
    "attach",
    "down",
    "restore",
    "up",
]
