"""Where `cp` would put a copy in this node, and what it would take."""

import os
import pwd
import stat

from slxc.guest.agent.system import Failure


def landing(target: str, name: str, default_user: str) -> tuple[str, int, int]:
    """The copy's real path and owner: that of its folder, unless the folder is everybody's."""
    if os.path.isdir(target):
        target = f"{target}/{name}"
    folder = target if target.endswith("/") else os.path.dirname(target)
    if not os.path.isdir(folder):
        raise Failure(f"there is no folder {folder}")
    status = os.stat(folder)
    if status.st_mode & stat.S_IWOTH:
        user = pwd.getpwnam(default_user)
        return os.path.realpath(target), user.pw_uid, user.pw_gid
    return os.path.realpath(target), status.st_uid, status.st_gid


def are_folders(paths: list[str]) -> dict[str, bool]:
    """For those that exist."""
    return {path: os.path.isdir(path) for path in paths if os.path.exists(path)}


def real_path(path: str) -> str | None:
    return os.path.realpath(path) if os.path.exists(path) else None
