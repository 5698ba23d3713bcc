"""Engines that run nodes. A back end knows containers, networks and volumes, and no Slurm."""

from slxc.backends.protocol import (
    Backend,
    ClusterState,
    HostFacts,
    NameTaken,
    NodePlan,
    NodeState,
    NotPermitted,
    Process,
    Stream,
    UsersImages,
    volume_key,
)
from slxc.backends.sockets import NAMES, is_chosen, within_reach
from slxc.backends.spread import Placement

__all__ = [
    "NAMES",
    "Backend",
    "ClusterState",
    "HostFacts",
    "NameTaken",
    "NodePlan",
    "NodeState",
    "NotPermitted",
    "Process",
    "Stream",
    "UsersImages",
    "connect",
    "is_chosen",
    "users_images",
    "volume_key",
    "within_reach",
]


def connect(name: str, placement: Placement = ()) -> Backend:
    """`placement` is needed only to create nodes. Existing ones are found on any host."""
    # Imported here so that a command loads only the library that it needs.
    if name == "lxd":
        from slxc.backends.lxd import LxdBackend

        return LxdBackend(placement)

    from slxc.backends.docker import SwarmBackend

    return SwarmBackend(placement)


def users_images() -> UsersImages:
    from slxc.backends.docker.users_images import DockerUsersImages

    return DockerUsersImages()
