"""Puts a node's GPUs and driver into a root filesystem, as nvidia-container-cli does."""

import os

from slxc.guest.enroot import files, linux, programs
from slxc.guest.enroot.fstab import Mount
from slxc.guest.enroot.mounting import mount_all
from slxc.guest.gpu.driver import DESCRIPTION, SETTINGS
from slxc.guest.gpu.request import Grant

NODE_IN_CONTAINER = "/proc/driver"
"""The simulated nvidia-smi runs on the node's Python, since an image may have none.

The real toolkit mounts there too, and it leaves no mount point among the container's files.
"""
PORTABLE_SMI = "/opt/slxc/bin/nvidia-smi-in-container"
LIBRARY_PATH = __file__.rsplit("/", 4)[0]
_COMPAT = "/usr/local/cuda/compat"
_DEVICE = "x-create=file,bind,nosuid,noexec,private"
_READ_ONLY = "x-create=auto,rbind,ro,nosuid,nodev,rprivate"


def mount_grant(root: str, grant: Grant) -> None:
    mounts = [Mount(device, device, "none", _DEVICE) for device in grant.devices]
    libraries = [path for path in grant.files if ".so." in path]
    tools = [path for path in grant.files if path not in libraries]
    if grant.driver.is_simulated and tools:
        mounts.append(Mount("tmpfs", NODE_IN_CONTAINER, "tmpfs", "x-create=dir,mode=755"))
        for path in ("/usr", LIBRARY_PATH, DESCRIPTION, SETTINGS):
            mounts.append(Mount(path, NODE_IN_CONTAINER + path, "none", _READ_ONLY))
        mounts.append(Mount(PORTABLE_SMI, "/usr/bin/nvidia-smi", "none", _READ_ONLY))
    else:
        mounts += [Mount(path, path, "none", _READ_ONLY) for path in tools]
    mount_all(root, mounts)
    if libraries:
        _mount_libraries(root, libraries, grant.driver.version)


def _mount_libraries(root: str, libraries: list[str], version: str) -> None:
    is_debian = os.path.exists(files.resolve(root, "/etc/debian_version"))
    folder = f"/usr/lib/{os.uname().machine}-linux-gnu" if is_debian else "/usr/lib64"
    targets = {path: f"{folder}/{os.path.basename(path)}" for path in libraries}
    mount_all(root, [Mount(path, target, "none", _READ_ONLY) for path, target in targets.items()])
    has_cuda = any("/libcuda.so." in path for path in libraries)
    # CUDA's images accept an older driver because they bring a newer libcuda, which must win.
    first = [_COMPAT] if has_cuda and _compat_release(root) > int(version.split(".")[0]) else []
    # It makes the links that programs ask for, and needs our right to chroot.
    linux.share_capabilities()
    programs.run(["/sbin/ldconfig", "-r", root, *first, folder], {})
    # Compilers ask for this one, which ldconfig does not make.
    link = f"{files.resolve(root, folder)}/libcuda.so"
    if has_cuda and not os.path.lexists(link):
        os.symlink("libcuda.so.1", link)


def _compat_release(root: str) -> int:
    """That of the driver whose libcuda the image has for forward compatibility, or 0."""
    folder = files.resolve(root, _COMPAT)
    names = os.listdir(folder) if os.path.isdir(folder) else []
    releases = (name.split(".")[2] for name in names if name.startswith("libcuda.so."))
    return max((int(each) for each in releases if each.isdecimal()), default=0)
