"""Where --container-save writes."""

import os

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
