"""Looks at single files, and copies them."""

import fcntl
import os
import shutil
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager

Version = tuple[int, ...] | None
"""What changes with a file, beginning with its mode. None if it is not there."""


def version_of(path: str) -> Version:
    try:
        found = os.lstat(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
        return found.st_mode, found.st_ino, found.st_size, found.st_ctime_ns
    return found.st_mode, found.st_ino


def copy(source: str, target: str) -> None:
    """A folder without what is in it."""
    if stat.S_ISDIR(os.lstat(source).st_mode):
        os.makedirs(target, exist_ok=True)
    else:
        shutil.copyfile(source, target, follow_symlinks=False)
    _copy_attributes(source, target)


def overwrite(source: str, target: str) -> None:
    """In place, for whoever follows the file."""
    with open(source, "rb") as new, open(target, "r+b") as old:
        shutil.copyfileobj(new, old)
        old.truncate()
    _copy_attributes(source, target)


def begins_with(path: str, other: str) -> bool:
    with open(path, "rb") as whole, open(other, "rb") as start:
        pieces = iter(lambda: start.read(1 << 20), b"")
        return all(whole.read(len(each)) == each for each in pieces)


@contextmanager
def without_writers(path: str) -> Iterator[None]:
    """Raises OSError if the file is open for writing, since the kernel then gives no lease."""
    with open(path, "rb") as file:
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)  # SIGIO would end this process
        user = os.geteuid()
        os.seteuid(os.fstat(file.fileno()).st_uid)  # root lacks CAP_LEASE in a container
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        finally:
            os.seteuid(user)
        yield


def _copy_attributes(source: str, target: str) -> None:
    found = os.lstat(source)
    os.lchown(target, found.st_uid, found.st_gid)
    if not stat.S_ISLNK(found.st_mode):
        os.chmod(target, stat.S_IMODE(found.st_mode))
    if stat.S_ISREG(found.st_mode):
        os.utime(target, ns=(found.st_atime_ns, found.st_mtime_ns))
