"""The files that slxc has installed besides those of the manifest."""

import hashlib
import os
import stat

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import write


def content_of(path: str) -> str | None:
    """None for what holds no data of its own: a folder, a socket, or nothing."""
    try:
        mode = os.lstat(path).st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return f"link:{os.readlink(path)}"
    if not stat.S_ISREG(mode):
        return None
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def record_as_installed(paths: list[str]) -> None:
    """These are in no manifest, and would otherwise look like the user's."""
    lines = (f"{content}  {path}\n" for path in paths if (content := content_of(path)))
    write(LAYOUT["installed"], "".join(lines), append=True)
