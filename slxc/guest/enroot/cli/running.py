"""Commands that become a process in a container."""

import os

from slxc.guest.enroot import EnrootError, environment, fstab, linux, namespaces, programs, seccomp
from slxc.guest.enroot.cli.syntax import Arguments
from slxc.guest.enroot.containers import Containers
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.squashfs import ImageFile

_SWITCHES = {
    "root": "REMAP_ROOT",
    "rw": "ROOTFS_WRITABLE",
    "net": "UNSHARE_NET",
    "ipc": "UNSHARE_IPC",
    "uts": "UNSHARE_UTS",
}


def start(arguments: Arguments, settings: Settings) -> None:
    """Start a container, or an image whose changes are then lost at exit."""
    from slxc.guest.enroot import start as runtime
    from slxc.guest.enroot.script import ScriptedLaunch

    target, *command = arguments.operands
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
    root = _root(target, settings)
    runtime.start(root, launch, settings)


def exec_(arguments: Arguments, settings: Settings) -> None:
    """Run a command in the container of a running process."""
    pid, *command = arguments.operands
    try:
        theirs = namespaces.foreign(namespaces.open_all(int(pid)))
        environ = environment.of_process(int(pid)) | dict(_variables(arguments, settings))
        directory = os.readlink(f"/proc/{pid}/cwd")
    except (ValueError, FileNotFoundError):
        raise EnrootError(f"Process not found: {pid}") from None
    namespaces.join(theirs)
    os.chdir(directory)
    if "user" in theirs:
        seccomp.install()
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
