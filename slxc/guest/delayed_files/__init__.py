"""Makes what this node writes in a folder show late everywhere else.

The node's writes go to an overlay, from which they are copied to the real folder in their time.
"""

import os
import shutil
import subprocess
import sys
import time

from slxc.guest.delayed_files.publishing import Publisher
from slxc.guest.enroot import linux

_MIRRORED_USERS = "/run/slxc/mirrored-users"
_TICK = 0.1


def main() -> None:
    """It goes on in the background, while the file `on` is in its own folder."""
    folder, seconds, own = sys.argv[1], float(sys.argv[2]), sys.argv[3]
    upper = f"/local/.slxc-delayed-{os.path.basename(own)}-{time.time():.0f}"
    mount, device = _cover(folder, own, upper)
    open(f"{own}/on", "xb").close()
    if os.fork():
        return
    os.setsid()
    for descriptor in range(3):
        os.dup2(os.open(f"{own}/log", os.O_CREAT | os.O_RDWR | os.O_APPEND), descriptor)
    publisher = Publisher(f"{upper}/files", f"{own}/real")
    while os.path.exists(f"{own}/on"):
        _catch_up(publisher, seconds, own)
    linux.detach(folder)
    publisher.publish(0)
    open(f"{own}/off", "xb").close()
    # A job that began meanwhile still writes to the overlay.
    while _is_in_use(mount, device, own):
        _catch_up(publisher, 0, own)
    if publisher.publish(0):
        shutil.rmtree(upper)
    for each in ("overlay", "real"):
        linux.detach(f"{own}/{each}")


def _catch_up(publisher: Publisher, seconds: float, own: str) -> None:
    publisher.publish(seconds)
    # This makes the overlay forget what it has seen of the real folder, which others change.
    linux.mount("none", f"{own}/overlay", flags=linux.MS_REMOUNT)
    time.sleep(_TICK)


def _cover(folder: str, own: str, upper: str) -> tuple[str, int]:
    """Gives the id of the mount that the folder is from now on, and its device."""
    real, overlay, top = f"{own}/real", f"{own}/overlay", f"{own}/top"
    os.mkdir(own, 0o700)
    os.mkdir(upper, 0o700)
    for each in (real, overlay, top, f"{upper}/files", f"{upper}/work"):
        os.mkdir(each)
    shutil.copymode(folder, f"{upper}/files")
    os.chown(f"{upper}/files", (found := os.stat(folder)).st_uid, found.st_gid)
    listed = _output("findmnt", "--noheadings", "--list", "--output=TARGET").splitlines()
    inside = sorted(
        {os.path.relpath(each, folder) for each in listed if each.startswith(f"{folder}/")}
    )
    is_the_hosts = _output("stat", "--file-system", "--format=%T", folder).startswith("fuse")

    linux.mount(folder, real, flags=linux.MS_BIND | linux.MS_REC)
    # Where mounts are shared, as under LXD, the overlay would cover this one too.
    linux.mount("none", real, flags=linux.MS_PRIVATE | linux.MS_REC)
    layers = f"lowerdir={real},upperdir={upper}/files,workdir={upper}/work"
    linux.mount("slxc-delayed", overlay, "overlay", data=f"{layers},userxattr,index=off,xino=off")
    if is_the_hosts and os.path.exists(_MIRRORED_USERS):
        # As in share-folders, each user sees the files as their own.
        with open(_MIRRORED_USERS, encoding="utf-8") as file:
            options = [f"--mirror={file.read().strip()}", "--chown-ignore", "--chgrp-ignore"]
        _output("bindfs", "-o", "attr_timeout=0,entry_timeout=0", *options, overlay, top)
    else:
        linux.mount(overlay, top, flags=linux.MS_BIND)
    linux.mount(top, folder, flags=linux.MS_BIND)
    linux.detach(top)
    for path in inside:
        linux.mount(f"{real}/{path}", f"{folder}/{path}", flags=linux.MS_BIND)
    return _mount_of(folder), os.stat(folder).st_dev


def _mount_of(path: str) -> str:
    """Not its device, which an overlay takes from the layer that has the file."""
    descriptor = os.open(path, os.O_PATH)
    try:
        with open(f"/proc/self/fdinfo/{descriptor}", encoding="utf-8") as file:
            return next(line for line in file if line.startswith("mnt_id"))
    finally:
        os.close(descriptor)


def _output(*command: str) -> str:
    return os.fsdecode(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def _is_in_use(mount: str, device: int, own: str) -> bool:
    """Whether a process has a file or folder open there, or a container has it mounted."""
    number = f" {os.major(device)}:{os.minor(device)} "
    for process in (f"/proc/{pid}" for pid in os.listdir("/proc") if pid.isdecimal()):
        try:
            with open(f"{process}/mountinfo", encoding="utf-8", errors="replace") as mounts:
                if any(number in line and f" {own}/" not in line for line in mounts):
                    return True
            for link in ("cwd", *(f"fd/{each}" for each in os.listdir(f"{process}/fd"))):
                if os.path.exists(f"{process}/{link}") and _mount_of(f"{process}/{link}") == mount:
                    return True
        except OSError:  # it has ended
            continue
    return False
