"""Engines that run nodes. A back end knows containers, networks and volumes, and no Slurm."""

from slxc.backends.protocol import (
    Backend,
    ClusterState,
    HostFacts,
    NameTaken,
    NodePlan,
    NodeState,
    Process,
    Stream,
)

__all__ = [
    "Backend",
    "ClusterState",
    "HostFacts",
    "NameTaken",
    "NodePlan",
    "NodeState",
    "Process",
    "Stream",
    "connect",
]


def connect() -> Backend:
    # Imported here so that commands which need no engine start without its SDK.
    from slxc.backends.docker import DockerBackend

    return DockerBackend()
