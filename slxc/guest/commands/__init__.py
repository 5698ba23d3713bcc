"""What stands between a caller and one of Slurm's commands: a record of the call, and faults."""

import os
import sys

from slxc.guest.commands import recording
from slxc.guest.enroot import linux

_FAULTS = "/run/slxc/command-faults"


def main() -> None:
    real, *arguments = sys.argv[1:]
    name = os.path.basename(real)
    # Not os.environ, to which Python may have added a locale.
    with open("/proc/self/environ", "rb") as file:
        env = dict(each.split(b"=", 1) for each in file.read().split(b"\0") if b"=" in each[1:])
    linux.restore_default_signals(recording.SIGINT)
    if not env.pop(b"SLXC_RECORDED", None) and os.path.isdir(recording.FOLDER):
        recording.record([name, *arguments])
    if os.path.exists(f"{_FAULTS}/{name}"):
        from slxc.guest.commands import faults

        faults.suffer(f"{_FAULTS}/{name}", [real, *arguments], env)
    os.execve(real, [name, *arguments], env)
