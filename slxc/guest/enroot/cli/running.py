"""Commands that become a process in a container."""

from __future__ import annotations

import os

from slxc.guest.enroot import EnrootError, environment, fstab, linux, namespaces, programs, seccomp
from slxc.guest.enroot.cli.syntax import Arguments
from slxc.guest.enroot.containers import Containers
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.squashfs import ImageFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_SWITCHES = {
    "root": "REMAP_ROOT",
    "rw": "ROOTFS_WRITABLE",
    "pid": "UNSHARE_PID",
    "net": "UNSHARE_NET",
    "ipc": "UNSHARE_IPC",
    "uts": "UNSHARE_UTS",
}


def start(arguments: Arguments, settings: Settings) -> None:
    """Start a container, or an image whose changes are then lost at exit."""
    target, *command = arguments.operands
    start_in(lambda: _root(target, settings), command, arguments, settings)


def batch(arguments: Arguments, settings: Settings) -> None:
    """As `start --conf SCRIPT`, for the container in the script's line #ENROOT_ROOTFS=NAME."""
    script, *command = arguments.operands

    def root() -> str:
        if not settings["ROOTFS"]:
            raise EnrootError(f"Missing directive ENROOT_ROOTFS in {script}")
        return _root(settings["ROOTFS"], settings)

    arguments.options["conf"], settings["ROOTFS"] = [script], ""
    start_in(root, command, arguments, settings)


def start_in(
    root: Callable[[], str], command: list[str], arguments: Arguments, settings: Settings
) -> None:
    """`root` is asked once the script's directives are in `settings`."""
    from slxc.guest.enroot import start as runtime
    from slxc.guest.enroot.script import ScriptedLaunch

    script = arguments.last("conf")
    launch = ScriptedLaunch(command, script, settings) if script else runtime.Launch(command)
    launch.variables = _variables(arguments, settings)
    launch.mounts = [_mount(text) for text in arguments.options.get("mount", [])]
    if rc := arguments.last("rc"):
        with open(os.path.realpath(rc), "rb") as file:
            launch.rc = os.fsdecode(file.read())
    for option, setting in _SWITCHES.items():
        if option in arguments.options:
            settings[setting] = "y"
    runtime.start(root(), launch, settings)


def exec_(arguments: Arguments, settings: Settings) -> None:
    """Run a command in the container of a running process."""
    from slxc.guest.enroot import overlay
    from slxc.guest.enroot.pid_namespace import continue_in_child
    from slxc.guest.enroot.renames import Renames

    pid, *command = arguments.operands
    try:
        theirs = namespaces.foreign(namespaces.open_all(int(pid), (*namespaces.KINDS, "pid")))
        environ = environment.of_process(int(pid)) | dict(_variables(arguments, settings))
        directory, is_overlay = os.readlink(f"/proc/{pid}/cwd"), overlay.is_root_of(int(pid))
    except (ValueError, FileNotFoundError):
        raise EnrootError(f"Process not found: {pid}") from None
    namespaces.join(theirs)
    if "pid" in theirs:
        continue_in_child()
    os.chdir(directory)
    if "user" in theirs:
        seccomp.install()
    if is_overlay and "mnt" in theirs:
        renames = Renames()
        renames.serve()
        renames.join()
    linux.restore_default_signals()
    os.execve(programs.find(command[0], environ), command, environ)


def _root(target: str, settings: Settings) -> str:
    if os.path.isfile(target):
        try:
            with ImageFile(target) as image:
                return image.path
        except EnrootError:
            if "/" in target:
                raise
    return Containers(settings).existing(target)


def _variables(arguments: Arguments, settings: Settings) -> list[tuple[str, str]]:
    pairs = []
    for text in arguments.options.get("env", []):
        name, equals, value = text.partition("=")
        if not environment.is_name(name):
            raise EnrootError(f"Invalid argument: {text}")
        pairs.append((name, value if equals else settings.environ.get(name, "")))
    return pairs


def _mount(text: str) -> fstab.Mount:
    if text.split() != [text] or not text.strip(":"):
        raise EnrootError(f"Invalid argument: {text}")
    return fstab.from_fields([fstab.unescape(field) for field in text.split(":") if field])
