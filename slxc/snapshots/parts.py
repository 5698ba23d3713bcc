"""The archives that a cluster's nodes give to a snapshot, and take from one."""

from dataclasses import dataclass
from pathlib import Path

from slxc.connection import ClusterConnection, NodeConnection, agent
from slxc.errors import SlxcError, last_lines
from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.services import Role, all_services
from slxc.snapshots.file import DATA, SHARED, SnapshotFile, member_of

# A new node makes these anew, with its own addresses, secrets and software.
_NOT_SAVED = (
    *(
        "/etc/hosts",
        "/etc/hostname",
        "/etc/resolv.conf",
        "/etc/ssl/certs",
        "/etc/pki/ca-trust/extracted",
    ),
    *("/etc/pki/tls/certs", "/etc/sudoers.d/slxc", "/var/cache", "*/__pycache__"),
    *(LAYOUT.configuration, LAYOUT.software, LAYOUT.libraries, LAYOUT.driver_links),
    f"{LAYOUT.service_definitions}/*/supervise",
)
_CACHES = ("/local/enroot/cache/*", "/local/*/enroot/cache/*", LAYOUT.fault_counts)


@dataclass(frozen=True)
class Part:
    member: str
    node: NodeConnection
    kind: str
    """It names the agent's pair of functions."""
    to_pack: dict[str, object]
    to_unpack: dict[str, object]

    def save(self, target: Path) -> str:
        """Gives what tar said of files that it could not read."""
        with target.open("wb") as file:
            running = self.node.begin(f"snapshots.pack_{self.kind}", **self.to_pack)
            done = running.finish(b"", None, stdout=file, quiet=True)
        if not done.ok:
            details = last_lines(done.stderr)
            raise SlxcError(f"cannot save the files of {self.node.name}", details=details)
        return last_lines(done.stderr, 5)

    def restore(self, file: SnapshotFile) -> None:
        function = f"snapshots.unpack_{self.kind}"
        with file.open(self.member) as archive:
            done = self.node.begin(function, **self.to_unpack).finish(archive, None, quiet=True)
        agent.result_of(function, done)


def parts_of(cluster: ClusterConnection) -> list[Part]:
    services = all_services()
    of_daemons = [path for each in services for daemon in each.daemons for path in daemon.writes]
    secrets = [path for each in services for path in each.secret_paths]
    # Data that users would not miss is the keys of sshd.
    data = [each.name for service in services for each in service.data if each.holds]
    shared: dict[str, object] = {"volumes": volumes.SHARED}
    own: dict[str, object] = {"own_volumes": volumes.PRIVATE}
    ignored = [*_NOT_SAVED, *of_daemons, *secrets]
    of_node = own | {"volumes": volumes.ALL, "ignored": ignored, "left_out": _CACHES}
    has_mounts = bool({"mounts", "host"} & cluster.record.settings.keys())
    storage = cluster.node_with(Role.STORAGE)
    return [
        Part(
            SHARED,
            storage,
            "shared",
            shared | {"left_out": _CACHES},
            shared | {"has_mounts": has_mounts},
        ),
        Part(DATA, cluster.controller, "data", {"names": data}, {}),
        *(
            Part(member_of(name), node, "node", of_node, own)
            for name, node in cluster.nodes.items()
        ),
    ]
