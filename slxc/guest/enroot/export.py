"""A container's files become an image."""

import os

from slxc.guest.enroot import namespaces, overlay, programs, squashfs
from slxc.guest.enroot.settings import Settings


def export(root: str, output: str, settings: Settings, *, overwrite: bool) -> None:
    """This leaves the calling process in namespaces of its own."""
    borrowed = overlay.borrow(root)
    namespaces.gain_rights_over_own_files(settings)
    if overlay.is_overlay(root):
        overlay.mount(root, borrowed, settings)
    squashfs.pack(root, output, settings, overwrite=overwrite, omit=_not_the_images(root, settings))


def _not_the_images(root: str, settings: Settings) -> list[str]:
    """What starting the container left in it. A mount point is empty, and has the mode 0."""
    find = ["find", root, "-mindepth", "1", "-perm", "0", "-empty", "-printf", r"%P\0"]
    mount_points = programs.run(find, settings.environ).split("\0")[:-1]
    dev = f"{root}/dev"
    has_devices = os.path.isdir(dev) and not os.path.islink(dev) and "dev" not in mount_points
    devices = [f"dev/{name}" for name in os.listdir(dev)] if has_devices else []
    ours = [name for name in (".lock", ".enroot") if os.path.lexists(f"{root}/{name}")]
    return ours + devices + mount_points
