"""A cluster's life, from `up` to `down`."""

from typing import TYPE_CHECKING

from slxc.cluster.cluster import Cluster, attach
from slxc.cluster.faults import Fault
from slxc.cluster.node import Node
from slxc.lazy import from_modules

if TYPE_CHECKING:
    from slxc.cluster.lifecycle import down, up
else:
    __getattr__ = from_modules(__name__, ["lifecycle"])

__all__ = ["Cluster", "Fault", "Node", "attach", "down", "up"]
