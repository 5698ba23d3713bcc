"""Gives each task its own GPUs.

A container has those of the task that started it, which may not open another task's or step's.
"""

import os

from slxc.guest.enroot import files, linux
from slxc.guest.gpu.driver import CONTROL_DEVICE, may_open


def wanted_by(environ: dict[str, str]) -> list[str]:
    """Their device files. A UUID names the same GPU for every task, so the container has it."""
    names = environ.get("NVIDIA_VISIBLE_DEVICES", "").split(",")
    if not any(name == "all" or name.isdecimal() for name in names):
        return []
    numbers = (name.removeprefix("nvidia") for name in os.listdir("/dev"))
    devices = (
        f"/dev/nvidia{number}" for number in sorted(map(int, filter(str.isdecimal, numbers)))
    )
    own = filter(may_open, devices)
    return [device for index, device in enumerate(own) if "all" in names or str(index) in names]


def pick_up(devices: list[str]) -> dict[str, int]:
    """Call in the container's user namespace, before joining its mounts."""
    if devices:
        linux.unshare(linux.CLONE_NEWNS)  # we may copy only mounts of our own
    return {device: linux.clone_mount(device) for device in devices}


def put_down(mounts: dict[str, int]) -> None:
    """Call in the container. One that was started without the driver stays so."""
    for device, mount in mounts.items():
        if os.path.exists(CONTROL_DEVICE) and not files.is_same(mount, device):
            try:
                os.mknod(device)  # an empty file to mount on
            except FileExistsError:
                pass
            linux.attach_mount(mount, device)
        os.close(mount)
