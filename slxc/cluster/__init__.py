"""A cluster's life, from `up` to `down`."""

from slxc.cluster.cluster import Cluster
from slxc.cluster.lifecycle import attach, down, up
from slxc.cluster.node import Node

__all__ = ["Cluster", "Node", "attach", "down", "up"]
