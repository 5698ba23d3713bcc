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
    r"\.(git|hg|svn|venv|tox|idea|vscode|deps|libs|coverage.*|\w+_cache)|__pycache__"
    r"|autom4te\.cache|.*~|\.?#.*|\..*\.sw[a-px]|4913|.*___jb_(tmp|old)___|.*\.(o|lo|pyc)"
)


def is_source(name: str) -> bool:
    return not _NOT_SOURCE.fullmatch(name)


def sources_in(folder: Path, target: str, *, without: Collection[str] = ()) -> list[Entry]:
    """Its files as they will be at `target`, readable by all. `without` has relative paths."""
    entries, size = [], 0
    for found, is_folder in _walk([folder], {folder / each for each in without}):
        path = f"{target}/{found.relative_to(folder)}"
        if found.is_file():  # also through a link, which may lead out of the folder
            status = found.stat()
            size += status.st_size
            mode = 0o755 if status.st_mode & stat.S_IXUSR else 0o644
            entries.append(Entry(path, found, mode=mode))
        elif found.is_symlink() and not is_folder:
            entries.append(Entry(path, link=os.readlink(found), mode=0o777))
        if size > MAX_SIZE:
            raise SlxcError(
                f"{folder} holds more than the limit of {MAX_SIZE >> 20} MiB",
                cure="Move data and build folders out of it, or name a smaller folder.",
            )
    return entries


def folders_in(folder: Path) -> list[Path]:
    """Itself, and those whose files are its source."""
    return [folder, *(found for found, is_folder in _walk([folder], ()) if is_folder)]


def _walk(trail: list[Path], without: Collection[Path]) -> Iterator[tuple[Path, bool]]:
    """Each path in the trail's last folder, and whether it is entered as a folder."""
    for found in sorted(trail[-1].iterdir()):
        if found not in without and is_source(found.name):
            is_folder = found.is_dir() and not (found.is_symlink() and _stays_a_link(found, trail))
            yield found, is_folder
            if is_folder:
                yield from _walk([*trail, found], without)


def _stays_a_link(link: Path, trail: list[Path]) -> bool:
    """One that works in a copy of the tree, or that would lead in a circle."""
    end = link.resolve()
    is_inside = end.is_relative_to(trail[0].resolve()) and not link.readlink().is_absolute()
    return is_inside or any(each.resolve().is_relative_to(end) for each in trail)
