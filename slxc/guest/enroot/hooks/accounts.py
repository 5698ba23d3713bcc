"""The stock hook that makes the user known inside the container."""

import grp
import os
import time

from slxc.guest.enroot import files
from slxc.guest.enroot.assembly import Assembly, OddImage
from slxc.guest.enroot.login import definitions, umask_in

_Entries = dict[str, list[str]]
"""The fields of each line, by its name."""


def add_accounts(container: Assembly) -> None:
    user = container.user
    defaults = definitions(
        container.read("/etc/login.defs"), container.read("/etc/default/useradd")
    )
    has_own_shell = container.has_file(user.pw_shell or "/bin/sh")
    shell = user.pw_shell if has_own_shell else defaults.get("SHELL") or "/bin/sh"
    nobody, nogroup = (
        files.read(f"/proc/sys/kernel/overflow{kind}").strip() for kind in ("uid", "gid")
    )
    users = [
        f"root:x:0:0:root:/root:{shell}",
        f"nobody:x:{nobody}:{nogroup}:nobody:/:/sbin/nologin",
        f"{user.pw_name}:x:{user.pw_uid}:{user.pw_gid}:{user.pw_gecos}:{user.pw_dir}:{shell}",
    ]
    groups = ["root:x:0:", f"nogroup:x:{nogroup}:", _group(container.gid)]
    _write_accounts(container, users, groups)
    with OddImage():
        _make_home(container, defaults)
    if defaults.get("CREATE_MAIL_SPOOL") == "yes":
        with OddImage():
            mailbox = container.path(f"{defaults.get('MAIL_DIR', '/var/mail')}/{user.pw_name}")
            os.makedirs(os.path.dirname(mailbox), 0o755, exist_ok=True)
            os.close(os.open(mailbox, os.O_CREAT | os.O_EXCL))
            os.chmod(mailbox, 0o660)


def _make_home(container: Assembly, defaults: dict[str, str]) -> None:
    home = container.path(container.user.pw_dir)
    if not os.path.exists(home) and defaults.get("CREATE_HOME", "yes") == "yes":
        mask = os.umask(umask_in(defaults, 0o077))
        try:
            os.makedirs(home)
        finally:
            os.umask(mask)
        if os.path.isdir(skeleton := container.path(defaults.get("SKEL", "/etc/skel"))):
            _copy_skeleton(skeleton, home)


def _group(gid: int) -> str:
    try:
        return f"{grp.getgrgid(gid).gr_name}:x:{gid}:"
    except KeyError:
        return ""


def _write_accounts(container: Assembly, our_users: list[str], our_groups: list[str]) -> None:
    """PAM admits nobody whom /etc/shadow lacks, and useradd fails on a group that gshadow lacks."""
    users = _entries([*our_users, *container.read("/etc/passwd").splitlines()], 7)
    groups = _entries([*our_groups, *container.read("/etc/group").splitlines()], 4)
    # With no _apt, apt does not try to become a user that the namespace lacks.
    users.pop("_apt", None)
    for group in groups.values():
        group[3] = ",".join(each for each in group[3].split(",") if each in users)

    if container.has_file("/etc/shadow"):
        today = str(int(time.time()) // 86400)
        new = {name: [name, each[1], today, *[""] * 6] for name, each in users.items()}
        _write_shadow(container, "/etc/shadow", users, new)
    new = {name: [name, each[1], "", each[3]] for name, each in groups.items()}
    _write_shadow(container, "/etc/gshadow", groups, new)
    container.write("/etc/passwd", _text(users))
    container.write("/etc/group", _text(groups))


def _write_shadow(container: Assembly, path: str, public: _Entries, new: _Entries) -> None:
    """Moves the passwords of `public` there. `new` has the lines that the image may lack."""
    found = _entries(container.read(path).splitlines(), len(new["root"]))
    kept = {name: each for name, each in found.items() if name in public}
    for name, each in public.items():
        if each[1] != "x" and name in kept:
            kept[name][1] = each[1]
        each[1] = "x"
    container.write(path, _text(kept | new | kept), 0o640)


def _entries(lines: list[str], length: int) -> _Entries:
    """The first of each name, without the lines that are malformed."""
    found: _Entries = {}
    for fields in (line.split(":") for line in lines):
        if len(fields) == length and fields[0]:
            found.setdefault(fields[0], fields)
    return found


def _text(entries: _Entries) -> str:
    return "".join(":".join(each) + "\n" for each in entries.values())


def _copy_skeleton(source: str, target: str) -> None:
    for entry in list(os.scandir(source)):
        copy = f"{target}/{entry.name}"
        if entry.is_symlink():
            os.symlink(os.readlink(entry), copy)
        elif entry.is_dir() and not f"{target}/".startswith(f"{entry.path}/"):  # SKEL may be /
            os.mkdir(copy)
            _copy_skeleton(entry.path, copy)
        elif entry.is_file():
            files.write(copy, files.read(entry.path))
            os.chmod(copy, entry.stat().st_mode)
    os.chmod(target, os.stat(source).st_mode)
