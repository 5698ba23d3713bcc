"""The containers in ENROOT_DATA_PATH: plain folders, which site scripts may list and delete."""

from __future__ import annotations

import os

from slxc.guest.enroot import EnrootError, files, programs
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.workspace import AlreadyExists, Workspace, sweep
from slxc.guest.tracing import Phase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LOCK = ".lock"


class Containers:
    def __init__(self, settings: Settings) -> None:
        self._folder, self._environ = settings["DATA_PATH"], settings.environ

    def names(self) -> list[str]:
        return [os.path.basename(path) for path in files.listing(self._folder)]

    def path(self, name: str) -> str:
        # A leading dot would reach `..` and our workspaces.
        if not name or "/" in name or name.startswith("."):
            raise EnrootError(f"Invalid argument: {name}")
        return f"{self._folder}/{name}"

    def existing(self, name: str) -> str:
        if not os.path.isdir(path := self.path(name)):
            raise EnrootError(f"No such file or directory: {path}")
        return os.path.realpath(path)

    def create(self, name: str, fill: Callable[[str], None], *, replace: bool = False) -> None:
        """`fill` makes the root filesystem at the path that it is given."""
        path = self.path(name)
        sweep(self._folder, self._environ)
        with Workspace(path, self._environ) as workspace:
            if (is_taken := os.path.lexists(path)) and not replace:
                raise AlreadyExists(f"File already exists: {path}")
            fill(workspace.path)
            workspace.publish(replace=is_taken)

    def remove(self, name: str) -> None:
        if not os.path.lexists(path := self.path(name)):
            raise EnrootError(f"No such file or directory: {path}")
        with Workspace(path, self._environ) as workspace:
            workspace.discard()


def make_way_for_lock(root: str, settings: Settings) -> None:
    """The name is ours, so what else an image has there goes, and no link is followed."""
    path = f"{root}/{LOCK}"
    if os.path.islink(path) or (os.path.exists(path) and not os.path.isfile(path)):
        programs.delete_tree(path, settings.environ)


def copy_tree(source: str, target: str, settings: Settings) -> None:
    try:
        with Phase("copy the image"):
            programs.run(["cp", "-aT", "--reflink=auto", f"{source}/.", target], settings.environ)
    except EnrootError as error:
        raise EnrootError(
            f"{error}\nCould not copy the image to {files.describe_disk(target)}"
        ) from None


def running_containers() -> dict[int, tuple[int, int]]:
    """Each process of ours that is in a container, with the identity of that container's lock.

    A started container has its lock mounted at /.lock, whatever its root is made of.
    """
    found = {}
    for name in os.listdir("/proc"):
        if name.isdecimal() and (identity := lock_identity(f"/proc/{name}/root")):
            found[int(name)] = identity
    return found


def lock_identity(root: str) -> tuple[int, int] | None:
    try:
        status = os.lstat(f"{root}/{LOCK}")
    except OSError:
        return None
    return status.st_dev, status.st_ino


def processes_in(container: str) -> list[int]:
    """Lowest first."""
    if not (wanted := lock_identity(container)):
        return []
    return sorted(pid for pid, identity in running_containers().items() if identity == wanted)
