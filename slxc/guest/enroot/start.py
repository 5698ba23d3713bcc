"""Turns this very process into a container's command."""

from __future__ import annotations

import fcntl
import os

from slxc.guest.enroot import (
    environment,
    files,
    fstab,
    host_shell,
    linux,
    login,
    namespaces,
    overlay,
)
from slxc.guest.enroot.assembly import Assembly
from slxc.guest.enroot.containers import LOCK, make_way_for_lock
from slxc.guest.enroot.hooks import run_hooks
from slxc.guest.enroot.mounting import mount_all, restrict
from slxc.guest.enroot.renames import Renames
from slxc.guest.enroot.settings import Settings
from slxc.guest.tracing import Phase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn


class Launch:
    """What one start adds to the site's configuration. A --conf script is a subclass."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.variables: list[tuple[str, str]] = []
        self.mounts: list[fstab.Mount] = []
        self.rc: str | None = None
        """A script's text, to run in place of the image's /etc/rc."""
        self.skips_entrypoint = False
        self.renames: Renames | None = None
        """Of a caller whose other processes will enter the container too, and end this one."""

    def prepare(self, container: Assembly) -> None:
        """Called in the new namespaces, before anything is mounted."""

    def last_hook(self, container: Assembly) -> None:
        """Called after hooks.d."""

    def last_mounts(self) -> list[fstab.Mount]:
        return self.mounts


def start(root: str, launch: Launch, settings: Settings) -> NoReturn:
    """`root` is a container's folder, or an image file, which is then started directly."""
    is_image = os.path.isfile(root)
    mount_point = f"{settings['RUNTIME_PATH']}/rootfs" if is_image else root
    container = Assembly(mount_point, settings, os.geteuid(), os.getegid())
    lock = None if is_image else _take_lock(root, settings)
    borrowed = overlay.borrow(root)

    with Phase("make namespaces"):
        namespaces.create(settings, lock)
    with Phase("mount the root"):
        if is_image:
            from slxc.guest.enroot.direct import mount_image

            mount_image(root, container)
        is_overlay = _mount_root(container, lock, borrowed)
    _assemble(container, launch)
    lent_shell = host_shell.lend(container)

    restrict(f"{container.root}/{LOCK}", linux.MS_RDONLY)
    if os.path.isdir(bundled := container.path("/.enroot")):
        container.mount(bundled, "/.enroot", "rbind,ro")
    if not settings["ROOTFS_WRITABLE"]:
        restrict(container.root, linux.MS_RDONLY)
    linux.unshare(linux.CLONE_NEWCGROUP)
    linux.pivot_root(container.root)
    if is_overlay and settings["ROOTFS_WRITABLE"]:
        renames = launch.renames or Renames()
        renames.serve(as_child=bool(launch.renames))
        renames.join()
    linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
    linux.stop_sharing_capabilities()

    environ = dict(environment.parse(environment.lines(container.variables)))
    if settings["LOGIN_SHELL"]:
        login.log_in(environ, container.user.pw_uid)
    linux.restore_default_signals()
    rc, is_login = _rc_path(launch), bool(settings["LOGIN_SHELL"])
    # Executing also releases the lock, just as other processes become able to find us.
    login.execute(launch.command, rc, environ, login=is_login, lent_shell=lent_shell)


def _take_lock(root: str, settings: Settings) -> int:
    """One start of a container runs at a time, since hooks edit its files."""
    make_way_for_lock(root, settings)
    lock = os.open(f"{root}/{LOCK}", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o644)
    # Unlike flock's, this kind of lock is not inherited by what hooks leave running.
    fcntl.lockf(lock, fcntl.LOCK_EX)
    return lock


def _mount_root(container: Assembly, lock: int | None, borrowed: int | None) -> bool:
    """True if it is an overlay on a cached image."""
    root, lock_path = container.root, f"{container.root}/{LOCK}"
    if lock is None:
        make_way_for_lock(root, container.settings)
        files.write(lock_path, "")
    # The host's lock, not an overlay's copy, is how the container is recognised while it runs.
    host_lock = linux.clone_mount(lock_path)
    if is_overlay := overlay.is_overlay(root):
        is_overlay = overlay.mount(root, borrowed, container.settings)
    else:
        linux.mount(root, root, flags=linux.MS_BIND | linux.MS_REC)
    flags = linux.MS_NOSUID | linux.MS_NODEV
    if borrowed is None:
        restrict(root, flags)
    else:  # it may come read-only
        linux.mount("none", root, flags=linux.MS_REMOUNT | linux.MS_BIND | flags)
    make_way_for_lock(root, container.settings)
    if not os.path.lexists(lock_path):
        files.write(lock_path, "")
    linux.attach_mount(host_lock, lock_path)
    return is_overlay


def _assemble(container: Assembly, launch: Launch) -> None:
    launch.prepare(container)

    def configuration(in_image: str, folder: str, suffix: str) -> str:
        paths = container.settings.config_files(folder, suffix)
        texts = (container.read(in_image), *map(files.read, paths))
        whole = "\n".join(each.removeprefix("\ufeff") for each in texts)
        return environment.substitute(whole, container.caller)

    variables = configuration("/etc/environment", "environ.d", ".env")
    container.variables = environment.parse(f"{variables}\n{environment.lines(launch.variables)}")

    mounts = fstab.parse(configuration("/etc/fstab", "mounts.d", ".fstab"))
    with Phase("mounts before the hooks"):
        container.make_way_for_system()
        mount_all(container.root, [each for each in mounts if each.stage == fstab.BEFORE_HOOKS])
    if container.settings["UNSHARE_NET"]:
        container.mount("sysfs", "/sys", "x-create=dir,ro,nosuid,nodev,noexec", "sysfs")
    if container.settings["UNSHARE_PID"]:
        container.mount("proc", "/proc", "x-create=dir,nosuid,nodev,noexec", "proc")
    run_hooks(container)
    launch.last_hook(container)
    mounts = [*fstab.parse(container.hook_mounts), *mounts, *launch.last_mounts()]
    with Phase("mounts after the hooks"):
        mount_all(container.root, [each for each in mounts if each.stage == fstab.AFTER_HOOKS])


def _rc_path(launch: Launch) -> str | None:
    if launch.rc is not None:
        return _as_inherited_file(launch.rc)
    if not os.path.isfile("/etc/rc"):
        return None
    if not launch.skips_entrypoint:
        return "/etc/rc"
    # /etc/rc sources /etc/rc.local just before the entrypoint. Give it one that never returns,
    # without changing either file.
    bypass = _as_inherited_file('exec "$@"\n')
    return _as_inherited_file(files.read_of_image("/etc/rc").replace("/etc/rc.local", bypass))


def _as_inherited_file(text: str) -> str:
    descriptor = files.in_memory(text)
    os.set_inheritable(descriptor, True)
    return f"/proc/self/fd/{descriptor}"
