"""Which files of a folder are its source."""

import os
import re
import stat
from collections.abc import Collection, Iterator
from pathlib import Path

from slxc.archive import Entry
from slxc.errors import SlxcError

MAX_SIZE = 256 << 20
# What tools keep in a tree, what editors leave while saving, and objects built for the host.
_NOT_SOURCE = re.compile(
    r"\.(git|hg|svn|venv|tox|idea|vscode|deps|libs|coverage|\w+_cache)|__pycache__|autom4te\.cache"
    r"|.*~|\.?#.*|\..*\.sw[a-px]|4913|.*___jb_(tmp|old)___|.*\.(o|lo|pyc)"
)


def is_source(name: str) -> bool:
    return not _NOT_SOURCE.fullmatch(name)


def sources_in(folder: Path, target: str, *, without: Collection[str] = ()) -> list[Entry]:
    """Its files as they will be at `target`, readable by all. `without` has relative paths."""
    entries, size = [], 0
    for entry, file_size in _walk(folder, target, {f"{target}/{each}" for each in without}):
        if (size := size + file_size) > MAX_SIZE:
            raise SlxcError(
                f"{folder} holds more than the limit of {MAX_SIZE >> 20} MiB",
                cure="Move data and build folders out of it, or name a smaller folder.",
            )
        entries.append(entry)
    return entries


def _walk(folder: Path, target: str, without: Collection[str]) -> Iterator[tuple[Entry, int]]:
    for found in sorted(os.scandir(folder), key=lambda each: each.name):
        if (path := f"{target}/{found.name}") in without or not is_source(found.name):
            continue
        if found.is_dir(follow_symlinks=False):
            yield from _walk(Path(found), path, without)
        elif found.is_file():  # also through a link, which may lead out of the folder
            status = found.stat()
            mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            yield Entry(path, Path(found), mode=mode), status.st_size
        elif found.is_symlink():
            yield Entry(path, link=os.readlink(found), mode=0o777), 0
