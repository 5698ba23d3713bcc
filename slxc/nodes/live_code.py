"""The host's folders that nodes see in place of their copies. The init mounts them."""

from dataclasses import dataclass
from pathlib import Path

from slxc import paths
from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.nodes.code import Code
from slxc.nodes.installation import GUEST, IN_NODES


@dataclass(frozen=True)
class LiveFolder:
    source: Path
    target: str
    file: str = "__init__.py"
    """A node that cannot read this keeps to its copies."""

    @property
    def is_ours(self) -> bool:
        return self.source == GUEST


def live_folders(code: Code) -> dict[str, LiveFolder]:
    """By where the engine mounts each."""
    folders = [LiveFolder(GUEST, IN_NODES.guest)] if paths.IS_CHECKOUT else []
    if copy := code.pyxis.python_copy:
        folders.append(LiveFolder(copy.resolve(), f"{IN_NODES.guest}/pyxis"))
    for plugin in (each for each in code.plugins if each.language == "Python"):
        if (source := plugin.python_source).is_dir():
            folders.append(LiveFolder(source, IN_NODES.source_of(plugin)))
        else:
            # Its folder, since an editor may save by putting a new file in the old one's place.
            folders.append(LiveFolder(source.parent, IN_NODES.folder_of(plugin), source.name))
    return {f"{LAYOUT.host_mounts}/{index}": folder for index, folder in enumerate(folders)}


def live_list(code: Code) -> Entry:
    lines = (
        f"{'ours' if each.is_ours else 'users'} {mount} {each.target} {each.file}\n"
        for mount, each in live_folders(code).items()
    )
    return Entry(LAYOUT.live_code_list, "".join(lines).encode())
