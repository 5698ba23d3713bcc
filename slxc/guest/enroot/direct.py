"""Starting from an image file without unpacking it: squashfuse under an overlay in memory."""

import os
import select

from slxc.guest.enroot import EnrootError, linux, overlay, programs
from slxc.guest.enroot.assembly import Assembly

_PATIENCE_SECONDS = 30


def mount_image(image: str, container: Assembly) -> None:
    layers = container.scratch()
    for folder in (f"{layers}/lower", f"{layers}/upper", container.root):
        os.mkdir(folder, 0o755)
    options = f"ro,uid={os.geteuid()},gid={os.getegid()}"
    _serve(["squashfuse", "-f", "-o", options, image, f"{layers}/lower"], image, container.caller)
    if container.settings["NATIVE_OVERLAYFS"]:
        overlay.mount_layers(layers, container.root, container.settings)
        return
    os.mkdir(f"{layers}/work")
    options = f"lowerdir={layers}/lower,upperdir={layers}/upper,workdir={layers}/work"
    _serve(["fuse-overlayfs", "-f", "-o", options, container.root], image, container.caller)


def _serve(command: list[str], image: str, environ: dict[str, str]) -> None:
    """Start a FUSE server that ends with this process, and wait for its mount."""
    program = programs.find(command[0], environ)
    with open("/proc/self/mounts", "rb") as mounts:
        if (server := os.fork()) == 0:
            try:
                linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
                os.setsid()  # Ctrl-C is for the command
                os.execve(program, command, environ)
            finally:
                os._exit(1)
        # The first becomes readable if the server ends, and the second flags each new mount.
        ended = os.pidfd_open(server)
        _, _, changed = select.select([ended], [], [mounts], _PATIENCE_SECONDS)
        os.close(ended)
    if not changed:
        raise EnrootError(f"Failed to mount: {image}")
