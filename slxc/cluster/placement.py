"""Which host each node runs on, and what a cluster on several hosts needs besides."""

from slxc.archive import Entry
from slxc.backends import Backend, NodePlan, connect
from slxc.spec import ClusterSpec


def backend_for(spec: ClusterSpec) -> Backend:
    return connect(spec.backend)


def placed(spec: ClusterSpec, plan: NodePlan) -> NodePlan:
    return plan


def placement_files(spec: ClusterSpec, node: str) -> list[Entry]:
    return []
