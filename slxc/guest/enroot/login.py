"""What happens inside the container: an imitation of login, then the shell that runs the command.

The host's files are gone by now, so nothing here may import.
"""

from __future__ import annotations

import os
import struct
import time

from slxc.guest.enroot import EnrootError, files, linux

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
    defs = definitions(files.read_of_image("/etc/login.defs"))
    accounts = [line.split(":") for line in files.read_of_image("/etc/passwd").splitlines()]
    by_uid = {each[2]: each for each in reversed(accounts) if len(each) == 7}
    account = by_uid.get(str(os.geteuid()))
    path_key = "ENV_PATH" if os.geteuid() else "ENV_SUPATH"
    defaults = {"TERM": "dumb", "PATH": defs.get(path_key, _PATHS[path_key]).removeprefix("PATH=")}
    if account:
        defaults |= {"HOME": account[5], "SHELL": account[6] or "/bin/sh", "USER": account[0]}
    if real := by_uid.get(str(host_uid)):
        defaults["LOGNAME"] = real[0]
    for name, value in definitions(files.read_of_image("/etc/locale.conf")).items():
        if name.startswith(("LANG", "LC_")) and name != "LC_ALL":
            defaults[name] = value
    if account:
        defaults |= _mailbox(account, defs)
    for name, value in (defaults | _time_zone(defs)).items():
        environ.setdefault(name, value)

    if os.geteuid() and os.path.isfile(closed := defs.get("NOLOGINS_FILE", "/etc/nologin")):
        os.write(1, os.fsencode(files.read_of_image(closed)))
        os._exit(0)
    if defs.get("LASTLOG_ENAB") == "yes":
        _record_login()
    if defs.get("ULIMIT", "").isdecimal():
        _limit_file_size(int(defs["ULIMIT"]))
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
    command: list[str],
    rc: str | None,
    environ: dict[str, str],
    *,
    login: bool,
    lent_shell: list[str],
) -> NoReturn:
    """`rc` is the path of the script that gets the command as its parameters, if there is one."""
    defs = definitions(files.read_of_image("/etc/login.defs")) if login else {}
    named = (defs.get("FAKE_SHELL", ""), environ.get("SHELL", ""))
    usable = (each for each in named if os.path.isfile(each) and os.access(each, os.X_OK))
    shell = next(usable, "/bin/sh")
    program, words = shell, ["-" * login + os.path.basename(shell)]
    if lent_shell and shell == "/bin/sh":
        program, words = lent_shell[0], lent_shell
    if lent_shell and command[:1] == ["sh"]:
        command = [*lent_shell, *command[1:]]
    if rc:
        arguments = [rc, *command]
    elif not command:
        arguments = []
        _show_message_of_the_day(defs, environ)
    elif " " in command[0]:
        arguments = ["-c", command[0], shell, *command[1:]]
    elif os.path.isfile(command[0]) and not os.access(command[0], os.X_OK):
        arguments = command
    else:
        arguments = ["-c", 'exec "$@"', shell, *command]
    try:
        os.execve(program, [*words, *arguments], environ)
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


def _mailbox(account: list[str], defs: dict[str, str]) -> dict[str, str]:
    if defs.get("MAIL_CHECK_ENAB") != "yes":
        return {}
    if "MAIL_FILE" in defs and "MAIL_DIR" not in defs:
        return {"MAIL": f"{account[5]}/{defs['MAIL_FILE']}"}
    return {"MAIL": f"{defs.get('MAIL_DIR', '/var/mail')}/{account[0]}"}


def _time_zone(defs: dict[str, str]) -> dict[str, str]:
    if (zone := defs.get("ENV_TZ", "")).startswith("/"):
        zone = files.read_of_image(zone).partition("\n")[0]
    return {"TZ": zone.removeprefix("TZ=")} if zone else {}


def _limit_file_size(blocks: int) -> None:
    try:
        linux.limit_file_size(blocks * 512)
    except PermissionError:
        pass  # the caller's limit is lower


def _record_login() -> None:
    """x86-64 keeps the time in 32 bits, for the sake of its older programs."""
    layout = "I32s256s" if os.uname().machine in ("x86_64", "ppc64le") else "q32s256s"
    try:
        terminal = os.readlink("/proc/self/fd/0").removeprefix("/dev/") if os.isatty(0) else ""
        record = struct.pack(layout, int(time.time()), os.fsencode(terminal), b"")
        log = os.open("/var/log/lastlog", os.O_WRONLY | os.O_NONBLOCK)
        os.pwrite(log, record, os.geteuid() * len(record))
    except OSError:
        pass  # as in a read-only container


def _show_message_of_the_day(defs: dict[str, str], environ: dict[str, str]) -> None:
    hush = defs.get("HUSHLOGIN_FILE")
    if not (hush and os.path.exists(os.path.join(environ.get("HOME", "/"), hush))):
        for path in defs.get("MOTD_FILE", "").split(":"):
            os.write(1, os.fsencode(files.read_of_image(path)))


def _has_private_group(account: list[str]) -> bool:
    name, _, uid, gid, *_ = account
    groups = [line.split(":") for line in files.read_of_image("/etc/group").splitlines()]
    return uid == gid != "0" and [name, gid] in [each[:3:2] for each in groups]
