"""Lends the node's shell to an image that has none, since a shell runs /etc/rc and the command."""

import os

from slxc.guest.enroot import files
from slxc.guest.enroot.assembly import Assembly

_LIBRARIES, _SHELL = "/.enroot-lib", "/.enroot-sh"
_OPTIONS = "x-create=auto,rbind,ro,nosuid,nodev"


def lend(container: Assembly) -> list[str]:
    """The words that start it in the container. There are none if the image has its own."""
    if container.has_file("/bin/sh"):
        return []
    mapped = (line.split()[-1] for line in files.read("/proc/self/maps").splitlines())
    loader = next((each for each in mapped if os.path.basename(each).startswith("ld-")), None)
    if not loader:
        return []
    container.mount(os.path.dirname(loader), _LIBRARIES, _OPTIONS)
    container.mount("/bin/sh", _SHELL, _OPTIONS)
    return [f"{_LIBRARIES}/{os.path.basename(loader)}", "--library-path", _LIBRARIES, _SHELL]
