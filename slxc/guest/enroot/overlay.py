"""Containers that are an overlay on a cached image, and so cost the same for any size of image.

Such a container's folder holds only LAYERS. Starting it mounts the overlay over that folder.
"""

import os

from slxc.guest.enroot import EnrootError, descriptors, files, linux, namespaces, programs
from slxc.guest.enroot.containers import LOCK, copy_tree, processes_in
from slxc.guest.enroot.copy_up import copy_hard_links
from slxc.guest.enroot.settings import Settings
from slxc.guest.tracing import Phase

LAYERS = ".enroot-overlay"


def lay_out(tree: str, container: str) -> None:
    os.makedirs(f"{container}/{LAYERS}/upper")
    os.chmod(f"{container}/{LAYERS}/upper", 0o755)
    os.symlink(tree, f"{container}/{LAYERS}/lower")


def is_overlay(container: str) -> bool:
    """An image may have that name too, but then it is not alone."""
    has_layers = os.path.islink(f"{container}/{LAYERS}/lower")
    return has_layers and set(os.listdir(container)) <= {LAYERS, LOCK}


def is_root_of(pid: int) -> bool:
    mounts = (line.split() for line in files.read(f"/proc/{pid}/mounts").splitlines())
    return any(each[1] == "/" and ",upperdir=upper," in each[3] for each in mounts)


def borrow(container: str) -> int | None:
    """A copy of the mount of a running overlay, whose layers must not be mounted twice.

    Call this before leaving the host's user namespace.
    """
    if not is_overlay(container):
        return None
    for pid in processes_in(container):
        ours, theirs = descriptors.channel()
        if (child := os.fork()) == 0:
            try:
                namespaces.join(namespaces.foreign(namespaces.open_all(pid, ("user", "mnt"))))
                descriptors.send(theirs, [linux.clone_mount("/")])
            finally:
                os._exit(0)
        programs.wait(child)
        if received := descriptors.receive(ours):
            return received[0]
    return None


def mount(container: str, borrowed: int | None, settings: Settings) -> bool:
    """Show the container's files at its own path, in this mount namespace. False for a copy."""
    if borrowed is not None:
        linux.attach_mount(borrowed, container)
        linux.mount("none", container, flags=linux.MS_PRIVATE)
        return True
    layers = f"{container}/{LAYERS}"
    if not os.path.isdir(f"{layers}/lower"):
        raise EnrootError(f"The cached image under {container} is gone. Remove the container.")
    is_new = not os.path.exists(f"{layers}/work")
    try:
        if is_new and settings["ROOTFS_WRITABLE"]:
            with Phase("copy hard links"):
                copy_hard_links(f"{layers}/lower", f"{layers}/upper", settings)
        mount_layers(layers, container, settings)
    except OSError:
        # NFS and overlays cannot hold an upper layer, and Linux before 5.11 refuses users.
        if not is_new:
            raise
        if os.path.lexists(f"{layers}/lower/{LOCK}"):  # its copy would replace the container's
            programs.delete_tree(f"{layers}/lower/{LOCK}", settings.environ)
        copy_tree(f"{layers}/lower", container, settings)
        programs.delete_tree(layers, settings.environ)
        linux.mount(container, container, flags=linux.MS_BIND)
        return False
    return True


def mount_layers(layers: str, target: str, settings: Settings) -> None:
    """`layers` is a folder that holds `lower` and `upper`."""
    if os.path.exists(f"{layers}/work"):  # a volatile overlay refuses a used one
        programs.delete_tree(f"{layers}/work", settings.environ)
    os.mkdir(f"{layers}/work")
    # Relative paths need no escaping. Without `volatile`, unmounting syncs the whole disk.
    options = "lowerdir=lower,upperdir=upper,workdir=work,userxattr,volatile"
    previous = os.open(".", os.O_PATH)
    os.chdir(layers)
    try:
        linux.mount("overlay", target, "overlay", 0, options)
        os.chmod("work/work", 0o700)  # the kernel's mode 0 would cost its deletion a second try
    finally:
        os.fchdir(previous)
        os.close(previous)
