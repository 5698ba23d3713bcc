"""The host's folders that nodes see in place of their copies. images/node has the other half."""

from dataclasses import dataclass
from pathlib import Path

from slxc import paths
from slxc.archive import Entry
from slxc.cluster.node import Node
from slxc.cluster.software.code import Code
from slxc.cluster.software.parts import GUEST, IN_NODES

_LIST, _FLAG = "/etc/slxc/live-code", "/run/slxc/live"
_NOT_LIVE = (
    "Nodes cannot read the folders of your Python sources, so an edit takes `slxc reload`. "
    "The engine is on another machine, or a folder is gone or private. "
    "Nodes see one that was deleted and made anew after `slxc stop` and `slxc start`."
)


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
    for plugin in code.plugins:
        if plugin.language == "Python":
            # Its folder, since an editor may save by putting a new file in the old one's place.
            file = plugin.source.resolve()
            folders.append(LiveFolder(file.parent, IN_NODES.folder_of(plugin), file.name))
    return {f"/opt/slxc/host/{index}": folder for index, folder in enumerate(folders)}


def live_warnings(code: Code, controller: Node) -> list[str]:
    has_sources = not all(each.is_ours for each in live_folders(code).values())
    has_failed = ["test", "-s", _LIST, "-a", "!", "-e", _FLAG]
    return [_NOT_LIVE] if has_sources and controller._ask(has_failed).ok else []


def live_list(code: Code) -> Entry:
    lines = (
        f"{'ours' if each.is_ours else 'users'} {mount} {each.target} {each.file}\n"
        for mount, each in live_folders(code).items()
    )
    return Entry(_LIST, "".join(lines).encode())
