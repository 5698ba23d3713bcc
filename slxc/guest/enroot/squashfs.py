"""Image files, read and written with squashfs-tools."""

from __future__ import annotations

import os
import stat
import struct

from slxc.guest.enroot import EnrootError, files, programs
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.workspace import Workspace, sweep
from slxc.guest.tracing import Phase

_SUPERBLOCK = struct.Struct("<4s4xI28xQ")  # magic, time of creation, bytes used
# The tools' default buffers are larger than a small job's memory.
_UNPACK_MEMORY = ["-data-queue", "16", "-frag-queue", "16"]
_PACK_MEMORY = ["-mem", "64M"]


class ImageFile:
    """Held open, so that what is unpacked is what was checked, even if the name is given away."""

    def __init__(self, path: str) -> None:
        self.path = os.path.realpath(path)
        self._descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        status = os.fstat(self._descriptor)
        header = (
            os.read(self._descriptor, _SUPERBLOCK.size) if stat.S_ISREG(status.st_mode) else b""
        )
        magic, self._created, length = _SUPERBLOCK.unpack(header.ljust(_SUPERBLOCK.size))
        if magic != b"hsqs":
            raise EnrootError(f"Invalid image format: {self.path}")
        if status.st_size < length:
            raise EnrootError(
                f"Invalid image format: {self.path}\n"
                f"The file is truncated: it has {status.st_size} bytes. Copy or import it again."
            )

    def __enter__(self) -> ImageFile:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._descriptor)

    def identity(self) -> str:
        """Changes whenever the content can have: no user can set a file's ctime."""
        found = os.fstat(self._descriptor)
        facts = (found.st_dev, found.st_ino, found.st_size, found.st_ctime_ns, self._created)
        return "file-" + "-".join(f"{fact:x}" for fact in facts)

    def unpack(self, root: str, settings: Settings) -> None:
        before = os.fstat(self._descriptor)
        command = [
            *("unsquashfs", "-no-progress", "-quiet", "-user-xattrs", *_UNPACK_MEMORY),
            *("-processors", settings["MAX_PROCESSORS"], "-dest", root),
            # A user cannot make device nodes, and /dev is mounted over.
            *("-excludes", "/dev/stdin", "dev/*"),
        ]
        try:
            with Phase("unpack the image"):
                programs.run(command, settings.environ, self._descriptor)
        except EnrootError as error:
            raise EnrootError(
                f"{error}\nCould not unpack {self.path} in {files.describe_disk(root)}"
            ) from None
        if os.fstat(self._descriptor).st_mtime_ns != before.st_mtime_ns:
            raise EnrootError(f"{self.path} was rewritten while it was being unpacked. Try again.")
        open_to_owner(root, settings)


def open_to_owner(root: str, settings: Settings) -> None:
    """Let the owner read every file and change every folder."""
    folders = ["-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"]
    others = ["-type", "f", "!", "-perm", "-400", "-exec", "chmod", "u+r", "{}", "+"]
    programs.run(["find", root, *folders, "-o", *others], settings.environ)


def pack(root: str, output: str, settings: Settings, *, overwrite: bool, omit: list[str]) -> None:
    """Write an image. `omit` holds paths relative to `root`."""
    output = check_output(output, overwrite=overwrite)
    sweep(os.path.dirname(output), settings.environ)
    with Workspace(output, settings.environ) as workspace:
        check_output(output, overwrite=overwrite)
        command = [
            *("mksquashfs", root, workspace.path, "-all-root", "-no-progress", "-quiet"),
            *("-exit-on-error", "-processors", settings["MAX_PROCESSORS"], *_PACK_MEMORY),
            *settings["SQUASH_OPTIONS"].split(),
            *(["-e", *(f"{root}/{path}" for path in omit)] if omit else []),
        ]
        try:
            programs.run(command, settings.environ)
        except EnrootError as error:
            raise EnrootError(
                f"{error}\nCould not write {output} in {files.describe_disk(output)}"
            ) from None
        with open(workspace.path, "rb") as image:
            os.fsync(image)  # before it replaces the only good copy
        workspace.publish(replace=overwrite)


def check_output(path: str, *, overwrite: bool) -> str:
    output = os.path.realpath(path)
    if not os.path.isdir(os.path.dirname(output)):
        raise EnrootError(f"No such file or directory: {os.path.dirname(output)}")
    if os.path.exists(output) and not (overwrite and os.path.isfile(output)):
        raise EnrootError(f"File already exists: {output}")
    return output
