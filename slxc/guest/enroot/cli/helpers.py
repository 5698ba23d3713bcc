"""Programs for hooks to call."""

import os
import sys

from slxc.guest.enroot import EnrootError, fstab
from slxc.guest.enroot.cli.syntax import UsageError
from slxc.guest.enroot.mounting import mount_all
from slxc.guest.enroot.settings import Settings


def mount(arguments: list[str]) -> None:
    options = {"--root": "/", "--pass": "0"}
    while len(arguments) > 1 and arguments[0] in options:
        options[arguments[0]], arguments = arguments[1], arguments[2:]
    if not arguments or not options["--pass"].removeprefix("-").isdecimal():
        raise UsageError("Usage: enroot-mount [--root DIR] [--pass N] FILE|-...")
    root, stage = os.path.realpath(options["--root"]).rstrip("/"), int(options["--pass"])
    for path in arguments:
        with open(sys.stdin.fileno() if path == "-" else path, "rb") as file:
            mounts = fstab.parse(os.fsdecode(file.read()))
        try:
            mount_all(root, [each for each in mounts if each.stage == stage])
        except EnrootError as error:
            sys.exit(str(error))


def hook(arguments: list[str]) -> None:
    """A stock hook as a program, for a site's script that wraps or has edited one."""
    from slxc.guest.enroot import files
    from slxc.guest.enroot.assembly import Assembly
    from slxc.guest.enroot.hooks import STOCK

    if not arguments or arguments[0] not in STOCK or "ENROOT_ROOTFS" not in os.environ:
        raise UsageError(f"Usage, from a hook: enroot-hook {'|'.join(STOCK)}")
    uid, gid = (int(files.read(f"/proc/self/{kind}_map").split()[1]) for kind in ("uid", "gid"))
    # The settings are resolved already, and reading enroot.conf would turn on what was turned off.
    settings = Settings(dict(os.environ), config_file=None)
    container = Assembly(os.environ["ENROOT_ROOTFS"], settings, uid, gid)
    container.read_hook_files()
    STOCK[arguments[0]](container)
    container.save_hook_files()
