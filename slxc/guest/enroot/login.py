"""What happens inside the container: an imitation of login, then the shell that runs the command.

The host's files are gone by now, so nothing here may import.
"""

from __future__ import annotations

import os

from slxc.guest.enroot import EnrootError, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

_PATHS = {"ENV_SUPATH": "/bin:/usr/bin:/sbin:/usr/sbin", "ENV_PATH": "/usr/local/bin:/bin:/usr/bin"}
_NOT_EXECUTABLE_HERE = 8


def definitions(*texts: str) -> dict[str, str]:
    """The settings in login.defs and its like."""
    found = {}
    for line in "\n".join(texts).split("\n"):
        if line and line[0] != "#" and (key := (line.replace("=", " ").split() or [""])[0]):
            found[key] = line.strip().removeprefix(key).lstrip(" \t=").split(" #")[0].strip('" \t')
    return found


def umask_in(defs: dict[str, str], default: int) -> int:
    text = defs.get("UMASK", "")
    return int(text, 8) if text and set(text) <= set("01234567") else default


def log_in(environ: dict[str, str], host_uid: int) -> None:
    defs = definitions(files.read("/etc/login.defs"))
    accounts = [line.split(":") for line in files.read("/etc/passwd").splitlines()]
    by_uid = {each[2]: each for each in reversed(accounts) if len(each) == 7}
    account = by_uid.get(str(os.geteuid()))
    path_key = "ENV_PATH" if os.geteuid() else "ENV_SUPATH"
    defaults = {"TERM": "dumb", "PATH": defs.get(path_key, _PATHS[path_key]).removeprefix("PATH=")}
    if account:
        defaults |= {"HOME": account[5], "SHELL": account[6] or "/bin/sh", "USER": account[0]}
    if real := by_uid.get(str(host_uid)):
        defaults["LOGNAME"] = real[0]
    for name, value in definitions(files.read("/etc/locale.conf")).items():
        if name.startswith(("LANG", "LC_")) and name != "LC_ALL":
            defaults[name] = value
    for name, value in defaults.items():
        environ.setdefault(name, value)

    if "UMASK" in defs:
        mask = umask_in(defs, 0o022)
        if defs.get("USERGROUPS_ENAB") == "yes" and account and _has_private_group(account):
            mask = mask & ~0o070 | mask >> 3 & 0o070
        os.umask(mask)
    try:
        os.chdir(environ.get("HOME", "/"))
    except OSError as error:
        if defs.get("DEFAULT_HOME") != "yes":
            raise EnrootError(
                f"failed to change directory: {error.filename}: {error.strerror}"
            ) from None


def execute(
    command: list[str], rc: str | None, environ: dict[str, str], *, login: bool
) -> NoReturn:
    """`rc` is the path of the script that gets the command as its parameters, if there is one."""
    fake = definitions(files.read("/etc/login.defs")).get("FAKE_SHELL", "") if login else ""
    usable = (each for each in (fake, environ.get("SHELL", "")) if os.access(each, os.X_OK))
    shell = next(usable, "/bin/sh")
    name = os.path.basename(shell)
    if rc:
        arguments = [rc, *command]
    elif not command:
        arguments = []
    elif " " in command[0]:
        arguments = ["-c", command[0], shell, *command[1:]]
    elif os.path.isfile(command[0]) and not os.access(command[0], os.X_OK):
        arguments = command
    else:
        arguments = ["-c", 'exec "$@"', shell, *command]
    try:
        os.execve(shell, [f"-{name}" if login else name, *arguments], environ)
    except OSError as error:
        is_foreign = error.errno == _NOT_EXECUTABLE_HERE
        cause = (
            f"is not for this node's architecture, {os.uname().machine}"
            if is_foreign
            else "needs a shell"
        )
        raise EnrootError(
            f"failed to execute: {shell}: {error.strerror}\nThe image {cause}."
        ) from None


def _has_private_group(account: list[str]) -> bool:
    name, _, uid, gid, *_ = account
    groups = [line.split(":") for line in files.read("/etc/group").splitlines()]
    return uid == gid != "0" and [name, gid] in [each[:3:2] for each in groups]
