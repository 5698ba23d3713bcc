"""Where --container-save writes, and what happens if it cannot."""

import os

from slxc.guest.enroot import programs
from slxc.guest.enroot.containers import Containers
from slxc.guest.enroot.settings import Settings
from slxc.guest.pyxis.request import Request
from slxc.guest.spank import SpankError


def target_of(typed: str, environ: dict[str, str]) -> str:
    if not (typed.startswith("/") or environ.get("PWD")):
        raise SpankError("container export: relative path used, but job's cwd is unset")
    return os.path.join(environ.get("PWD", ""), typed)


def check_target(typed: str, environ: dict[str, str]) -> None:
    """Before the task runs, so that its work is not lost to a slip of the pen."""
    target = os.path.realpath(target_of(typed, environ))
    folder = os.path.dirname(target)
    if os.path.isdir(target):
        problem = "target is a directory"
    elif os.path.exists(target) and not os.path.isfile(target):
        problem = "target is not a regular file"
    elif not os.path.isdir(folder):
        problem = "target's directory does not exist"
    elif not os.access(folder, os.W_OK | os.X_OK):
        problem = "target's directory is not writable"
    else:
        return
    raise SpankError(f"--container-save: {problem}: {target}")


def lasting_name(request: Request) -> str:
    """For a container that was not saved. No rerun replaces it, and pyxis's epilog spares it."""
    if request.options.name and request.config.container_scope == "global":
        return request.name
    return f"pyxis_unsaved-{request.step}-{os.getpid()}"


def keep(name: str, lasting: str, environ: dict[str, str], *, is_in_use: bool) -> None:
    containers = Containers(Settings(environ))  # which are the same folders to every enroot
    source, target = containers.existing(name), containers.path(lasting)
    if not is_in_use:
        os.rename(source, target)
    elif name != lasting:  # as links, since the disk may be full
        programs.run(["cp", "-alT", source, target], environ)
