"""Building on the host: what that needs, checked before the minute that it takes, and the run."""

import fcntl
import os
import platform
import pwd
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from slxc.errors import DISK_FULL_CURE, SlxcError
from slxc.parallel import in_background

SPACE_NEEDED = 1500 << 20
_EMULATORS = Path("/proc/sys/fs/binfmt_misc")
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def check_space(image: str, folders: Iterable[Path]) -> None:
    for folder in folders:
        free = shutil.disk_usage(folder).free
        if free < SPACE_NEEDED:
            raise SlxcError(
                f"not enough disk space to build the {image} image",
                details=f"{folder} has {free >> 20} MiB free and needs {SPACE_NEEDED >> 20} MiB",
                cure=DISK_FULL_CURE,
            )


def obstacle(architecture: str) -> str | None:
    """Why mmdebstrap cannot build it here, with the cure."""
    if platform.system() != "Linux":
        return "it takes Debian or Ubuntu."
    if platform.machine() != architecture and not (_EMULATORS / f"qemu-{architecture}").exists():
        install = "sudo apt-get install qemu-user-static"
        return f"programs for {architecture} need an emulator: {install}"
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
    # Only mmdebstrap can tell, since Ubuntu's AppArmor lets it do what it denies other programs.
    probe = ["mmdebstrap", "--unshare-helper", "true"]
    if os.geteuid() != 0 and subprocess.run(probe, capture_output=True).returncode != 0:
        return "user namespaces are refused: run slxc outside this container, or as root."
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
_APART = 'unshare --mount true 2>/dev/null && exec unshare --mount "$@"; exec "$@"'


def run_script(
    command: Sequence[str],
    input: Iterable[bytes],
    outputs: Sequence[Path],
    say: Callable[[str], None],
) -> bool:
    """The script finds the descriptors of its input and its outputs in INPUT and OUTPUTS.

    It cannot open them by name, since it may run as another user.
    """
    with ExitStack() as stack:

        def inherited(low: int, mode: str) -> IO[bytes]:
            number = fcntl.fcntl(low, fcntl.F_DUPFD_CLOEXEC, _FIRST_INHERITED)
            os.close(low)
            return stack.enter_context(open(number, mode))

        messages, to_messages = map(inherited, os.pipe(), ("rb", "wb"))
        reading, writing = os.pipe()
        given = inherited(reading, "rb")
        files = [
            inherited(os.open(each, os.O_WRONLY | os.O_CREAT, 0o644), "wb") for each in outputs
        ]
        numbers = [each.fileno() for each in files]
        process = subprocess.Popen(
            ["bash", "--posix", "-ec", _ENDS_WITH_US + _APART, "build", *command],
            cwd="/",
            env={
                **os.environ,
                "INPUT": str(given.fileno()),
                "OUTPUTS": " ".join(map(str, numbers)),
            },
            stdin=subprocess.PIPE,
            stdout=to_messages,
            stderr=to_messages,
            # Without `messages`, its next one after slxc was killed would end its clean-up.
            pass_fds=[messages.fileno(), given.fileno(), *numbers],
            process_group=0,
        )
        to_messages.close()
        given.close()
        with in_background(lambda: _feed(writing, input)), process:
            try:
                for line in messages:
                    say(line.decode(errors="replace"))
            except BaseException:
                os.killpg(process.pid, signal.SIGINT)
                messages.read()
                raise
            process.wait()
    return process.returncode == 0


def _feed(pipe: int, input: Iterable[bytes]) -> None:
    # A script that ends early says why itself.
    with suppress(BrokenPipeError), open(pipe, "wb") as file:
        file.writelines(input)
