"""A container's files become an image."""

import os

from slxc.guest.enroot import EnrootError, namespaces, overlay, programs, squashfs
from slxc.guest.enroot.settings import Settings


def export(root: str, output: str, settings: Settings, *, overwrite: bool) -> None:
    """For an overlay, this leaves the calling process in namespaces of its own."""
    if overlay.is_overlay(root):
        borrowed = overlay.borrow(root)
        settings["REMAP_ROOT"] = "y"
        namespaces.create(settings)
        overlay.mount(root, borrowed, settings)
    squashfs.pack(root, output, settings, overwrite=overwrite, omit=_not_the_images(root, settings))


def _not_the_images(root: str, settings: Settings) -> list[str]:
    """What starting the container left in it. Mount points are known by their mode, 0."""
    is_mount_point = ["-perm", "0", "(", "-type", "d", "-o", "-empty", ")"]
    find = ["find", root, "-mindepth", "1", *is_mount_point, "-prune", "-printf", r"%P\0"]
    try:
        mount_points = programs.run(find, settings.environ).split("\0")[:-1]
    except EnrootError as error:
        raise EnrootError(f"{error}\nMake those files readable, then export again.") from None
    dev = f"{root}/dev"
    has_devices = os.path.isdir(dev) and not os.path.islink(dev) and "dev" not in mount_points
    devices = [f"dev/{name}" for name in os.listdir(dev)] if has_devices else []
    ours = [name for name in (".lock", ".enroot") if os.path.lexists(f"{root}/{name}")]
    return ours + devices + mount_points
