"""The stock hook that makes the user known inside the container."""

import grp
import os

from slxc.guest.enroot import files
from slxc.guest.enroot.assembly import Assembly
from slxc.guest.enroot.login import definitions, umask_in


def add_accounts(container: Assembly) -> None:
    user = container.user
    defaults = definitions(
        container.read("/etc/login.defs"), container.read("/etc/default/useradd")
    )
    has_own_shell = os.access(container.path(user.pw_shell or "/bin/sh"), os.X_OK)
    shell = user.pw_shell if has_own_shell else defaults.get("SHELL") or "/bin/sh"
    nobody, nogroup = (
        files.read(f"/proc/sys/kernel/overflow{kind}").strip() for kind in ("uid", "gid")
    )
    users = [
        f"root:x:0:0:root:/root:{shell}",
        f"nobody:x:{nobody}:{nogroup}:nobody:/:/sbin/nologin",
        f"{user.pw_name}:x:{user.pw_uid}:{user.pw_gid}:{user.pw_gecos}:{user.pw_dir}:{shell}",
    ]
    _put_first(container, "/etc/passwd", users)
    _put_first(
        container, "/etc/group", ["root:x:0:", f"nogroup:x:{nogroup}:", _group(container.gid)]
    )

    home = container.path(user.pw_dir)
    if not os.path.exists(home) and defaults.get("CREATE_HOME", "yes") == "yes":
        os.makedirs(os.path.dirname(home), 0o755, exist_ok=True)
        _copy_skeleton(container.path(defaults.get("SKEL", "/etc/skel")), home)
        os.chmod(home, 0o777 & ~umask_in(defaults, 0o077))
    if defaults.get("CREATE_MAIL_SPOOL") == "yes":
        mailbox = container.path(f"{defaults.get('MAIL_DIR', '/var/mail')}/{user.pw_name}")
        os.makedirs(os.path.dirname(mailbox), 0o755, exist_ok=True)
        os.close(os.open(mailbox, os.O_CREAT | os.O_RDONLY, 0o660))


def _group(gid: int) -> str:
    try:
        return f"{grp.getgrgid(gid).gr_name}:x:{gid}:"
    except KeyError:
        return ""


def _put_first(container: Assembly, path: str, ours: list[str]) -> None:
    # With no _apt, apt does not try to become a user that the namespace lacks.
    entries = {"_apt": "", "": ""}
    for line in ours + container.read(path).splitlines():
        entries.setdefault(line.partition(":")[0], f"{line}\n")
    container.write(path, "".join(entries.values()))


def _copy_skeleton(source: str, target: str) -> None:
    os.mkdir(target)
    for entry in os.scandir(source) if os.path.isdir(source) else ():
        copy = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry), copy)
        elif entry.is_dir():
            _copy_skeleton(entry.path, copy)
        elif entry.is_file():
            files.write(copy, files.read(entry.path))
            os.chmod(copy, entry.stat().st_mode)
