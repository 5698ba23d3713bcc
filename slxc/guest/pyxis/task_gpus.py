"""Gives each task its own GPUs.

A container has those of the task that started it, which may not open another task's or step's.
"""

import os

from slxc.guest.enroot import files, linux
from slxc.guest.gpu import GpuError, wants_driver
from slxc.guest.gpu.driver import CONTROL_DEVICE, Driver


def wanted_by(environ: dict[str, str]) -> list[str]:
    """Their device files. The hook has refused what the container's first task could not have."""
    if not wants_driver(environ):
        return []
    try:
        driver = Driver()
    except GpuError:
        return []
    names = environ["NVIDIA_VISIBLE_DEVICES"].lower().split(",")
    gpus = driver.gpus if "all" in names else filter(None, map(driver.find, names))
    return list(dict.fromkeys(device for gpu in gpus for device in gpu.devices))


def pick_up(devices: list[str]) -> dict[str, int]:
    """Call in the container's user namespace, before joining its mounts."""
    if devices:
        linux.unshare(linux.CLONE_NEWNS)  # we may copy only mounts of our own
    return {device: linux.clone_mount(device) for device in devices}


def put_down(mounts: dict[str, int]) -> None:
    """Call in the container. One that was started without the driver stays so."""
    for device, mount in mounts.items():
        if os.path.exists(CONTROL_DEVICE) and not files.is_same(mount, device):
            os.makedirs(os.path.dirname(device), exist_ok=True)
            try:
                os.mknod(device)  # an empty file to mount on
            except FileExistsError:
                pass
            linux.attach_mount(mount, device)
        os.close(mount)
