"""What slxc's own packages use to reach nodes. Users hold the handles of slxc.cluster."""

from slxc.connection.cluster import ClusterConnection, connect_to
from slxc.connection.node import NodeConnection

__all__ = ["ClusterConnection", "NodeConnection", "connect_to"]
