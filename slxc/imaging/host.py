"""Building on the host: what that needs, checked before the minute that it takes, and the run."""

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


# Its input closes however slxc ends, and mmdebstrap then removes its temporary tree.
_ENDS_WITH_US = "exec 3<&0 </dev/null; (read -r _ <&3 || kill -TERM 0) >/dev/null 2>&1 &\n"


def run_script(script: str, folder: Path, say: Callable[[str], None]) -> bool:
    with subprocess.Popen(
        ["sh", "-ec", _ENDS_WITH_US + script],
        cwd=folder,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        process_group=0,
    ) as process:
        assert process.stdout
        try:
            for line in process.stdout:
                say(line)
        except BaseException:
            # As on Ctrl-C, mmdebstrap then removes its temporary tree.
            os.killpg(process.pid, signal.SIGINT)
            process.stdout.read()
            raise
        process.wait()
    return process.returncode == 0
