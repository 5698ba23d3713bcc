"""Small files, and paths inside a root filesystem."""

import errno
import os

_MOST_LINKS = 40


def read(path: str) -> str:
    """A file's text, or nothing if it is absent."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.readall())
    except (FileNotFoundError, NotADirectoryError):
        return ""


def read_of_image(path: str) -> str:
    """Nothing unless it is a plain file that we may read. An image can have anything anywhere."""
    try:
        return read(path) if os.path.isfile(path) else ""
    except PermissionError:
        return ""


def write(path: str, text: str) -> None:
    with open(path, "wb") as file:
        file.write(os.fsencode(text))


def listing(folder: str, suffix: str = "") -> list[str]:
    """As the shell's FOLDER/*SUFFIX."""
    try:
        names = sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return []
    return [f"{folder}/{name}" for name in names if name.endswith(suffix) and name[0] != "."]


def in_memory(text: str = "") -> int:
    """A descriptor of an anonymous file, never one of the standard three."""
    descriptor = os.memfd_create("enroot")
    if descriptor < 3:  # an epilog starts with them closed, and this fills the gap
        return in_memory(text)
    os.pwrite(descriptor, os.fsencode(text), 0)
    return descriptor


def contents(descriptor: int) -> str:
    return os.fsdecode(os.pread(descriptor, os.fstat(descriptor).st_size, 0))


def resolve(root: str, path: str, *, may_climb: bool = False) -> str:
    """The host's path for `path` inside `root`, following links as if `root` were /.

    A link that leads above the root stays there, as in a chroot. For `path` itself to go there is
    an error, except with `may_climb`.
    """
    pending = path.split("/")[::-1]
    own_parts = len(pending)
    resolved: list[str] = []
    links = 0
    while pending:
        is_own, part = len(pending) == own_parts, pending.pop()
        own_parts -= is_own
        if part == "..":
            if is_own and not (resolved or may_climb):
                raise OSError(errno.EXDEV, os.strerror(errno.EXDEV), path)
            del resolved[-1:]
        elif part not in ("", "."):
            try:
                target = os.readlink("/".join([root, *resolved, part]))
            except OSError:
                resolved.append(part)
                continue
            if (links := links + 1) > _MOST_LINKS:
                raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
            resolved = [] if target.startswith("/") else resolved
            pending += target.split("/")[::-1]
    return "/".join([root, *resolved])


def is_same(descriptor: int, path: str) -> bool:
    """Whether `path` still names the file that was opened."""
    try:
        return os.path.samestat(os.fstat(descriptor), os.stat(path))
    except FileNotFoundError:
        return False


def describe_disk(path: str) -> str:
    """The filesystem that holds `path` and its free space, for a message about a failed write."""
    while not os.path.ismount(path):
        path = os.path.dirname(path)
    disk = os.statvfs(path)
    return f"the filesystem {path} ({disk.f_bavail * disk.f_frsize >> 20} MiB free)"


def is_out_of_space(error: Exception) -> bool:
    """Also where it is another program's message."""
    return "no space left" in str(error).lower() or "quota exceeded" in str(error).lower()
