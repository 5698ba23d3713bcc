"""Moves parts of the image into an overlay's own layer, where they behave as in a plain folder."""

import errno
import os
import stat

from slxc.guest.enroot import files, fstab, programs
from slxc.guest.enroot.settings import Settings

# Past these, copying would make a step's cost grow with its image.
_MOST_LINKED_BYTES, _MOST_LINKS = 32 << 20, 2000


def make_movable(folder: str) -> None:
    """Replace a folder of the image by a new one with the same content. Call in the container."""
    parent, name = os.path.split(folder)
    if name in ("", ".", ".."):
        return
    folder = f"{_real(parent)}/{name}"
    os.mkdir(twin := f"{os.path.dirname(folder).rstrip('/')}/.enroot-rename.{os.getpid()}")
    try:
        if _is_movable(folder, twin) or _holds_a_mount(folder):
            return
        _copy_files_up(folder)  # first, so that a full disk leaves all in its place
        _move_content(folder, twin)
        os.rename(twin, folder)
    finally:
        if os.path.lexists(twin):
            os.rmdir(twin)


def rename_onto_own_link(old: str, new: str) -> bool:
    """An overlay may take two names of one file for two files, and then answers ESTALE."""
    facts = [
        (each.st_nlink, each.st_size, each.st_mtime_ns, each.st_ctime_ns)
        for each in (os.lstat(old), os.lstat(new))
        if each.st_nlink > 1 and not stat.S_ISDIR(each.st_mode)
    ]
    if len(facts) < 2 or facts[0] != facts[1]:
        return False
    try:
        os.rename(old, new)
    except OSError as error:
        return error.errno == errno.ESTALE
    return True


def copy_hard_links(lower: str, upper: str, settings: Settings) -> None:
    """Before the first mount. The kernel would copy each name of such a file by itself."""
    folders: dict[str, os.stat_result] = {}
    for first, *others in _linked_files(lower, settings):
        for name in (first, *others):
            _make_folders(lower, upper, os.path.dirname(name), folders)
        with open(f"{lower}/{first}", "rb") as source, open(f"{upper}/{first}", "wb") as copy:
            while os.sendfile(copy.fileno(), source.fileno(), None, _MOST_LINKED_BYTES):
                pass
        _copy_attributes(f"{lower}/{first}", os.stat(f"{lower}/{first}"), f"{upper}/{first}")
        for name in others:
            os.link(f"{upper}/{first}", f"{upper}/{name}")
    for name, status in folders.items():
        _copy_attributes(f"{lower}/{name}", status, f"{upper}/{name}")


def _linked_files(tree: str, settings: Settings) -> list[list[str]]:
    """The names of each, as far as the limits allow. The list is kept in the tree's cache entry."""
    listing = f"{os.path.dirname(os.path.realpath(tree))}/hard-links"
    if not os.path.exists(listing):
        # Root unpacks some files for other owners, which its namespace may not read or copy.
        others = ["!", "-uid", str(os.geteuid()), "-prune"]
        linked = ["-type", "f", "-links", "+1", "-printf", r"%s %i %P\0"]
        find = ["find", f"{tree}/", *others, "-o", *linked]
        groups: dict[tuple[int, str], list[str]] = {}
        for found in programs.run(find, settings.environ).split("\0")[:-1]:
            size, inode, name = found.split(" ", 2)
            groups.setdefault((int(size), inode), []).append(name)
        text, total, count = "", 0, 0
        for (length, _), names in sorted(groups.items()):
            total, count = total + length, count + len(names)
            if total <= _MOST_LINKED_BYTES and count <= _MOST_LINKS:
                text += "\0".join([*names, "", ""])
        files.write(new := f"{listing}.{os.getpid()}", text)
        os.rename(new, listing)
    return [each.split("\0") for each in files.read(listing).split("\0\0")[:-1]]


def _make_folders(lower: str, upper: str, name: str, made: dict[str, os.stat_result]) -> None:
    if name and name not in made:
        _make_folders(lower, upper, os.path.dirname(name), made)
        os.mkdir(f"{upper}/{name}")
        made[name] = os.stat(f"{lower}/{name}")


def _real(folder: str) -> str:
    descriptor = os.open(folder, os.O_PATH)
    try:
        return os.readlink(f"/proc/self/fd/{descriptor}").rstrip("/")
    finally:
        os.close(descriptor)


def _is_movable(folder: str, empty: str) -> bool:
    """Asks the kernel, with a rename that fails either way."""
    os.mkdir(f"{empty}/content")
    try:
        os.rename(folder, empty)
    except OSError as error:
        return error.errno != errno.EXDEV
    finally:
        os.rmdir(f"{empty}/content")
    return True


def _holds_a_mount(folder: str) -> bool:
    lines = files.read("/proc/self/mountinfo").splitlines()
    return any(f"{fstab.unescape(each.split()[4])}/".startswith(f"{folder}/") for each in lines)


def _copy_files_up(folder: str) -> None:
    for entry in list(os.scandir(folder)):
        status = entry.stat(follow_symlinks=False)
        os.utime(entry.path, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            _copy_files_up(entry.path)


def _move_content(source: str, target: str) -> None:
    status = os.stat(source)
    for name in os.listdir(source):
        try:
            os.rename(f"{source}/{name}", f"{target}/{name}")
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            os.mkdir(f"{target}/{name}")
            _move_content(f"{source}/{name}", f"{target}/{name}")
            os.rmdir(f"{source}/{name}")
    _copy_attributes(source, status, target)


def _copy_attributes(source: str, status: os.stat_result, target: str) -> None:
    for name in os.listxattr(source):
        if name.startswith("user.") and not name.startswith("user.overlay."):
            os.setxattr(target, name, os.getxattr(source, name))
    os.chmod(target, status.st_mode)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
