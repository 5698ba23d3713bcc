"""Puts a node's GPUs and driver into a root filesystem, as nvidia-container-cli does."""

import os

from slxc.guest.enroot import files, linux, programs
from slxc.guest.enroot.fstab import Mount
from slxc.guest.enroot.mounting import mount_all
from slxc.guest.gpu.driver import DESCRIPTION, SETTINGS
from slxc.guest.gpu.request import Grant

_NODE_IN_CONTAINER = "/proc/driver"
"""Where the simulated driver finds its GPUs.

The real toolkit mounts there too, and it leaves no mount point among the container's files.
"""
_COMPAT = "/usr/local/cuda/compat"
_DEVICE = "x-create=file,bind,nosuid,noexec,private"
_READ_ONLY = "x-create=auto,rbind,ro,nosuid,nodev,rprivate"


def mount_grant(root: str, grant: Grant) -> None:
    mounts = [Mount(device, device, "none", _DEVICE) for device in grant.devices]
    libraries = [path for path in grant.files if ".so." in path]
    tools = [path for path in grant.files if path not in libraries]
    mounts += [Mount(path, path, "none", _READ_ONLY) for path in tools]
    is_simulated = grant.driver.is_simulated
    mount_all(root, mounts + (_simulated_driver(root, libraries) if is_simulated else []))
    if libraries and not is_simulated:
        _mount_libraries(root, libraries, grant.driver.version)


def _simulated_driver(root: str, libraries: list[str]) -> list[Mount]:
    """The libraries get the names that programs ask for, which saves a call of ldconfig."""
    mounts = [Mount("tmpfs", _NODE_IN_CONTAINER, "tmpfs", "x-create=dir,mode=755")]
    for path in (DESCRIPTION, SETTINGS):
        mounts.append(Mount(path, _NODE_IN_CONTAINER + path, "none", _READ_ONLY))
    usual = (f"/usr/lib/{os.uname().machine}-linux-gnu", "/usr/lib64")
    folder = next((each for each in usual if os.path.isdir(files.resolve(root, each))), "/usr/lib")
    for path in libraries:
        name = os.path.basename(path).partition(".so.")[0]
        for suffix in (".so.1", ".so") if name == "libcuda" else (".so.1",):
            mounts.append(Mount(path, f"{folder}/{name}{suffix}", "none", _READ_ONLY))
    return mounts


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
