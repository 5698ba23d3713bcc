"""Where the guest code and plugins are installed."""

from dataclasses import dataclass
from pathlib import Path

from slxc import paths
from slxc.layout import LAYOUT
from slxc.spec import Plugin

GUEST = paths.PACKAGE / "guest"


@dataclass(frozen=True)
class Installation:
    """A node's, or with other values a package's."""

    root: str = LAYOUT.software
    libraries: str = "/usr/local/lib/slurm"
    options: tuple[str, ...] = ()

    @property
    def guest(self) -> str:
        return f"{self.root}/lib/slxc/guest"

    def folder_of(self, plugin: Plugin) -> str:
        kind = "" if plugin.type == "spank" else f"{plugin.type}_"
        return f"{self.root}/plugins/{kind}{plugin.name}"

    def source_of(self, plugin: Plugin) -> str:
        folder = self.folder_of(plugin)
        return folder if plugin.source.is_dir() else f"{folder}/{_file_of(plugin).name}"


IN_NODES = Installation()


def _file_of(plugin: Plugin) -> Path:
    """A live plugin is seen in its folder, so a link to it has to be followed first."""
    return plugin.source.resolve() if plugin.language == "Python" else plugin.source
