"""Carries out mounts inside a root filesystem."""

import os

from slxc.guest.enroot import EnrootError, files, linux
from slxc.guest.enroot.fstab import Mount

_HOW = linux.MS_BIND | linux.MS_REC | linux.MS_REMOUNT
_LOCKED = {
    os.ST_RDONLY: linux.MS_RDONLY,
    os.ST_NOSUID: linux.MS_NOSUID,
    os.ST_NODEV: linux.MS_NODEV,
    os.ST_NOEXEC: linux.MS_NOEXEC,
}


def mount_all(root: str, mounts: list[Mount]) -> None:
    for mount in mounts:
        try:
            _mount(root, mount)
        except EnrootError as error:
            if "nofail" not in mount.options:
                raise EnrootError(f"enroot-mount: {error}") from None
            if "silent" not in mount.options or "loud" in mount.options:
                os.write(2, os.fsencode(f"enroot-mount: {error}\n"))


def restrict(target: str, flags: int) -> None:
    """Add flags to a mount. A user namespace may not drop those that the mount came with."""
    present = os.statvfs(target).f_flag
    kept = sum(flag for bit, flag in _LOCKED.items() if present & bit)
    linux.mount("none", target, flags=linux.MS_REMOUNT | linux.MS_BIND | flags | kept)


def _mount(root: str, mount: Mount) -> None:
    action = f"resolve path: {root}{mount.target}"
    try:
        target = files.resolve(root, mount.target)
        if "x-detach" in mount.options:
            action = f"unmount: {target}"
            linux.detach(target)
            return
        action = f"mount: {mount.source} at {target}"
        if kind := _kind_to_create(mount, target):
            action = f"create {kind}: {target}"
            _create(target, kind)
            action = f"mount: {mount.source} at {target}"
        _attach(mount, target)
    except OSError as error:
        raise EnrootError(f"failed to {action}: {error.strerror}") from None


def _attach(mount: Mount, target: str) -> None:
    if mount.flags & linux.MS_BIND:
        if not mount.flags & linux.MS_REMOUNT:
            linux.mount(mount.source, target, flags=mount.flags & _HOW)
        if mount.flags & ~_HOW:
            restrict(target, mount.flags & ~_HOW)
    elif mount.flags or mount.type != "none" or not mount.propagation:
        linux.mount(mount.source, target, mount.type, mount.flags, mount.data)
    for propagation in mount.propagation:
        linux.mount("none", target, flags=propagation)


def _kind_to_create(mount: Mount, target: str) -> str | None:
    asked = [word for word in mount.options if word.startswith("x-create=")]
    if not asked or os.path.exists(target):
        return None
    if not mount.flags & linux.MS_BIND:
        return "file" if asked[-1] == "x-create=file" else "directory"
    os.stat(mount.source)  # a mount that cannot work leaves no mount point behind
    if asked[-1] == "x-create=auto":
        return "directory" if os.path.isdir(mount.source) else "file"
    return "file" if asked[-1] == "x-create=file" else "directory"


def _create(target: str, kind: str) -> None:
    """Mode 0 marks it as a mount point, which `export` leaves out."""
    mask = os.umask(0o022)
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        if kind == "file":
            os.close(os.open(target, os.O_CREAT | os.O_RDONLY, 0))
        else:
            os.makedirs(target, 0, exist_ok=True)
    finally:
        os.umask(mask)
