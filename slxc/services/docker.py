"""A Docker engine in the nodes of each group that has `docker = true`."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Member
from slxc.services.service import Daemon, Probe, Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Docker(Service):
    name, order = "docker", 13
    daemons = (
        Daemon(
            "dockerd",
            "/var/log/dockerd.log",
            Probe(("docker", "version")),
            reads=("/etc/docker/*",),
            memory_mib=100,
        ),
    )
    # An overlay's layers cannot lie on the node's root, which is one itself.
    volumes = ("/var/lib/docker", "/var/lib/containerd")

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.has_docker

    def runs_on(self, node: Member) -> bool:
        return node.has_docker

    def packages(self, spec: "ClusterSpec") -> set[str]:
        # Since Debian 13 the command has a package of its own.
        is_split = spec.debian not in (None, "bookworm")
        return {"docker.io", "iptables", *(["docker-cli"] if is_split else [])}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        return cluster.render({"docker/docker-daemon.json": "/etc/docker/daemon.json"}, node=node)


SERVICE = Docker()
