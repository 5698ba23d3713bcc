"""All that is wanted of one node."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from slxc.archive import Entry
from slxc.backends import NodePlan
from slxc.nodes.boot import CORE_SCRIPTS
from slxc.nodes.image import NodeImage
from slxc.nodes.manifest import Manifest, version_of
from slxc.services import BootScript, Daemon, Data, Role, Service


@dataclass(frozen=True)
class SecondNetwork:
    """That of the cluster whose slurmdbd the node uses."""

    cluster: str
    address: str
    fingerprint: str


@dataclass(frozen=True)
class NodeSpec:
    name: str
    roles: frozenset[Role]
    services: tuple[Service, ...]
    image: NodeImage
    release: str
    """That of the Slurm which it runs."""
    has_own_slurm: bool
    has_builtin_enroot: bool
    container: NodePlan
    """Without its image's name, which only a build can tell."""
    mount_points: tuple[str, ...]
    """Where users see the host's folders."""
    live_sources: Mapping[str, Path]
    """The user's folders of Python code, by the copy that each covers."""
    data: tuple[Data, ...]
    """The controller has that of all nodes, since the volume is its own."""
    lent_data: tuple[str, ...]
    """The names of those that other nodes use."""
    second_network: SecondNetwork | None
    file_server: str | None
    """The node from which it mounts /home at its start, unless that is the controller."""
    files: tuple[Entry, ...]
    manifest: Manifest

    @property
    def daemons(self) -> tuple[Daemon, ...]:
        return tuple(daemon for service in self.services for daemon in service.daemons)

    @property
    def boot_scripts(self) -> tuple[BootScript, ...]:
        return (
            *CORE_SCRIPTS,
            *(each for service in self.services for each in service.boot_scripts),
        )

    @cached_property
    def configuration(self) -> str:
        """The fingerprint of its files."""
        return version_of(self.manifest)
