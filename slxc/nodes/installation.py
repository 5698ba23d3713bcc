"""Where the guest code and plugins are installed."""

from dataclasses import dataclass

from slxc import paths
from slxc.layout import LAYOUT
from slxc.spec import Plugin

GUEST = paths.PACKAGE / "guest"


@dataclass(frozen=True)
class Installation:
    """A node's, or with other values a package's."""

    root: str = LAYOUT.software
    libraries: str = LAYOUT.libraries
    options: tuple[str, ...] = ()

    @property
    def guest(self) -> str:
        return f"{self.root}/lib/slxc/guest"

    def folder_of(self, plugin: Plugin) -> str:
        kind = "" if plugin.type == "spank" else f"{plugin.type}_"
        return f"{self.root}/plugins/{kind}{plugin.name}"

    def source_of(self, plugin: Plugin) -> str:
        folder = self.folder_of(plugin)
        if plugin.language == "Python":
            return f"{folder}/{plugin.python_source.name}"
        return folder if plugin.source.is_dir() else f"{folder}/{plugin.source.name}"


IN_NODES = Installation()
