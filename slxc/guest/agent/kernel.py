"""Trials of what the kernel lets a node do, for `slxc doctor`."""

import os
import tempfile

from slxc.guest.agent.layout import script
from slxc.guest.agent.system import read, run, write

_ROOT = "/sys/fs/cgroup"


def cgroups() -> tuple[int, list[str]]:
    """The version, and the controllers in which a group can be made."""
    run(script("prepare-cgroups"))
    if os.path.exists(f"{_ROOT}/cgroup.controllers"):
        return 2, read(f"{_ROOT}/system.slice/cgroup.subtree_control").split()
    wanted = ("cpuset", "devices", "freezer", "memory")
    present = [each for each in wanted if os.path.exists(f"{_ROOT}/{each}/tasks")]
    for each in present:
        os.rmdir(tempfile.mkdtemp(dir=f"{_ROOT}/{each}"))
    return 1, present


def mount_overlay() -> None:
    os.chdir(tempfile.mkdtemp())
    for folder in ("lower", "upper", "work", "merged"):
        os.mkdir(folder)
    options = "lowerdir=lower,upperdir=upper,workdir=work,userxattr"
    run("mount", "-t", "overlay", "-o", options, "overlay", "merged")
    write("merged/file", "")


def mount_squashfs(image: str) -> None:
    run("squashfuse", image, folder := tempfile.mkdtemp())
    run("umount", "--lazy", folder)
