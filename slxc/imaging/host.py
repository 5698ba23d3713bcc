"""Building on the host: what that needs, checked before the minute that it takes, and the run."""

import fcntl
import os
import platform
import pwd
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from slxc.errors import DISK_FULL_CURE, SlxcError
from slxc.imaging.recipe import Recipe

SPACE_NEEDED = 1500 << 20
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def check_space(recipe: Recipe, folders: Iterable[Path]) -> None:
    for folder in folders:
        free = shutil.disk_usage(folder).free
        if free < SPACE_NEEDED:
            raise SlxcError(
                f"not enough disk space to build the {recipe.name} image",
                details=f"{folder} has {free >> 20} MiB free and needs {SPACE_NEEDED >> 20} MiB",
                cure=DISK_FULL_CURE,
            )


def obstacle(recipe: Recipe) -> str | None:
    """Why mmdebstrap cannot build it here, with the cure."""
    if (platform.system(), platform.machine()) != ("Linux", recipe.architecture):
        return f"it takes Debian or Ubuntu on {recipe.architecture}."
    # mmdebstrap finds Debian's keys on another distribution with gpg.
    tools = {"mmdebstrap": "mmdebstrap", "tar2sqfs": "squashfs-tools-ng", "gpg": "gpg"}
    tools |= {"newuidmap": "uidmap"} if os.geteuid() != 0 else {}
    missing = [package for tool, package in tools.items() if not shutil.which(tool)]
    if missing := missing + ([] if _KEYRING.exists() else ["debian-archive-keyring"]):
        return f"tools are missing: sudo apt-get install {' '.join(missing)}"
    if os.geteuid() != 0 and not _has_subordinate_ids():
        span = "1000000-1065535"
        add = f"sudo usermod --add-subuids {span} --add-subgids {span} $USER"
        return f"you have no subordinate ids: {add}"
    return None


def _has_subordinate_ids() -> bool:
    ranges = Path("/etc/subuid")
    lines = ranges.read_text(encoding="utf-8").splitlines() if ranges.exists() else []
    names = [str(os.geteuid())]
    with suppress(KeyError):  # CI containers often run as an id that has no account
        names.append(pwd.getpwuid(os.geteuid()).pw_name)
    return any(line.split(":")[0] in names for line in lines)


# mmdebstrap has sh write to a pipe by its number, and sh takes one digit. So the descriptors that a
# build inherits start at 10, as do those that bash chooses.
_FIRST_INHERITED = 10
# Its input closes however slxc ends. The build's processes all hold the lock on its folder.
_ENDS_WITH_US = """
export TMPDIR="$(mktemp -d -t slxc-build.XXXXXX)"
chmod 1777 "$TMPDIR"
exec {input}<&0 </dev/null
(
    trap '' INT TERM
    read -r _ <&$input || kill -TERM 0
    exec flock "$TMPDIR" rm -rf --one-file-system "$TMPDIR"
) >/dev/null 2>&1 &
exec {lock}<"$TMPDIR"
flock $lock
"""
# For root, mmdebstrap mounts the host's /proc, /sys and /dev in its tree. None may outlive it.
_APART = 'unshare --mount true 2>/dev/null && exec unshare --mount sh -ec "$0"; exec sh -ec "$0"'


def run_script(script: str, folder: Path, say: Callable[[str], None]) -> bool:
    low, writing = os.pipe()
    reading = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, _FIRST_INHERITED)
    os.close(low)
    with (
        open(reading, encoding="utf-8", errors="replace") as output,
        subprocess.Popen(
            ["bash", "--posix", "-ec", _ENDS_WITH_US + _APART, script],
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=writing,
            stderr=writing,
            pass_fds=[reading],  # or, with slxc killed, its next message would end its clean-up
            process_group=0,
        ) as process,
    ):
        os.close(writing)
        try:
            for line in output:
                say(line)
        except BaseException:
            os.killpg(process.pid, signal.SIGINT)
            output.read()
            raise
        process.wait()
    return process.returncode == 0
