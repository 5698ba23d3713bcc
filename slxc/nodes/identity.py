"""A node's identity: a hash of what only a new container can change.

Nodes keep theirs, so no version here may ever give another result for the same spec. To count a
new fact, add a version. A node is judged by the version that it was made with.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import astuple
from pathlib import Path

from slxc.archive import digest
from slxc.layout import LAYOUT
from slxc.nodes.node_spec import NodeSpec


def identity_of(node: NodeSpec) -> str:
    newest = max(_VERSIONS)
    return f"{newest}:{_VERSIONS[newest](node)}"


def has_identity(node: NodeSpec, identity: str) -> bool:
    version, _, found = identity.rpartition(":")
    hash_of = _VERSIONS.get(version or "1")
    return hash_of is not None and hash_of(node) == found


def _version_2(node: NodeSpec) -> str:
    container = node.container
    fields = {
        "name": node.name,
        "release": node.release,
        "base image": node.image.base,
        "packages": sorted(node.image.packages),
        # A build of Slurm or another enroot leaves files that nothing would remove.
        "own slurm": node.has_own_slurm,
        "builtin enroot": node.has_builtin_enroot,
        "daemons": sorted(daemon.name for daemon in node.daemons),
        "address": container.address,
        "shared volumes": sorted(container.shared_paths),
        "private volumes": sorted(container.private_paths),
        "devices": dict(container.devices),
        "read-only mounts": dict(container.host_files),
        "writable mounts": dict(container.writable_folders),
        "mount points": node.mount_points,
        "live sources": dict(node.live_sources),
        "host ids": container.acts_as_host,
        "capabilities": sorted(set(container.capabilities)),
        "confines devices": container.manages_devices,
        "engine host": container.host,
    }
    own = {data.name for service in node.services for data in service.data}
    # These count only where they are set, which no node had when this version began.
    later = {
        "data of others": sorted(set(node.lent_data) - own),
        "second network": node.second_network and astuple(node.second_network),
        "file server": node.file_server,
        "maintenance version": node.image.slurm[6:],
    }
    fields |= {key: value for key, value in later.items() if value}
    return digest([], json.dumps(fields, sort_keys=True, default=str))


def _version_1(node: NodeSpec) -> str:
    """Python's own spelling of these, in this order. Its nodes have no data volume."""
    container, image = node.container, node.image
    builds = node.has_own_slurm, node.has_builtin_enroot
    fields = {
        "name": repr(node.name),
        "image": repr(repr((node.release, image.base, sorted(image.packages), builds))),
        "command": repr(container.command),
        "address": repr(container.address),
        "shared_paths": repr(container.shared_paths),
        "private_paths": repr(tuple(p for p in container.private_paths if p != LAYOUT.data_volume)),
        "devices": _spelt(container.devices),
        "host_files": _spelt(container.host_files),
        "host_folders": _spelt(node.live_sources),
        "writable_folders": _spelt(container.writable_folders),
        "acts_as_host": repr(container.acts_as_host),
        "capabilities": repr(container.capabilities),
        "manages_devices": repr(container.manages_devices),
        "host": repr(container.host),
        "lent_data": repr(node.lent_data),
        "second_network": repr(node.second_network),
        "file_server": repr(node.file_server),
    }
    unset = ("{}", "()", "False", "None")
    listed = ", ".join(f"{key!r}: {text}" for key, text in fields.items() if text not in unset)
    return digest([], f"{{{listed}}}", *node.mount_points)


def _spelt(table: Mapping[str, object]) -> str:
    def spell(value: object) -> str:
        return f"PosixPath({str(value)!r})" if isinstance(value, Path) else repr(value)

    return "{" + ", ".join(f"{key!r}: {spell(value)}" for key, value in table.items()) + "}"


_VERSIONS: dict[str, Callable[[NodeSpec], str]] = {"1": _version_1, "2": _version_2}
