"""Stock hooks that fit the container to its host."""

import os

from slxc.guest.enroot import files, fstab, linux
from slxc.guest.enroot.assembly import Assembly, OddImage
from slxc.guest.enroot.mounting import restrict

_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_DEVICE_LINKS = {
    "fd": "/proc/self/fd",
    "stdin": "/proc/self/fd/0",
    "stdout": "/proc/self/fd/1",
    "stderr": "/proc/self/fd/2",
    "ptmx": "/dev/pts/ptmx",
}


def let_apt_stay_root(container: Assembly) -> None:
    if container.settings["REMAP_ROOT"] and container.has_file("/etc/debian_version"):
        container.write("/etc/apt/apt.conf.d/enroot", 'APT::Sandbox::User "root";\n')


def show_own_cgroups(container: Assembly) -> None:
    hierarchies: dict[str, tuple[str, str]] = {}
    for line in files.read("/proc/self/mountinfo").splitlines():
        mount, _, filesystem = line.partition(" - ")
        if filesystem.startswith("cgroup"):
            root, mount_point = map(fstab.unescape, mount.split()[3:5])
            type, _, options = filesystem.split()
            for controller in options.split(",") if type == "cgroup" else [""]:
                hierarchies.setdefault(controller, (root, mount_point))

    for line in files.read("/proc/self/cgroup").splitlines():
        _, controllers, path = line.split(":", 2)
        if found := hierarchies.get(controllers.split(",")[0]):
            root, mount_point = found
            # Each task has a cgroup of its own, and they all share this container.
            path = os.path.dirname(path) if "SLURM_STEP_ID" in container.caller else path
            source = f"{mount_point}/{path.removeprefix(root)}"
            options = "x-create=dir,rbind,ro,nosuid,nodev,noexec,rprivate,nofail,silent"
            container.mount(source, mount_point, options)
    try:
        restrict(container.path("/sys/fs/cgroup"), linux.MS_RDONLY)
    except OSError:
        pass  # not a mount in this container


def restrict_devices(container: Assembly) -> None:
    has_own_ipc = container.settings["UNSHARE_IPC"]
    if not (container.settings["RESTRICT_DEV"] or has_own_ipc):
        return
    mount = container.mount
    mount("tmpfs", "/dev", "x-create=dir,nosuid,noexec,mode=755,slave", "tmpfs")
    for name in _DEVICES:
        mount(f"/dev/{name}", f"/dev/{name}", "x-create=file,bind,nosuid,noexec,private")
    options = "x-create=dir,nosuid,noexec,newinstance,ptmxmode=0666,mode=620,private"
    mount("devpts", "/dev/pts", options, "devpts")

    common = "x-create=auto,nosuid,nodev,noexec"
    if has_own_ipc:
        mount("tmpfs", "/dev/shm", f"{common},mode=1777", "tmpfs")
        mount("mqueue", "/dev/mqueue", common, "mqueue")
    for name in ("log", "hugepages") if has_own_ipc else ("log", "hugepages", "shm", "mqueue"):
        if os.path.exists(f"/dev/{name}"):
            mount(f"/dev/{name}", f"/dev/{name}", f"{common},bind")
    if os.isatty(0):
        mount(os.ttyname(0), "/dev/console", "x-create=file,bind,nosuid,noexec,private")
    for name, target in _DEVICE_LINKS.items():
        os.symlink(target, f"{container.path('/dev')}/{name}")


def mount_home(container: Assembly) -> None:
    if container.settings["MOUNT_HOME"]:
        home = container.caller.get("HOME") or container.user.pw_dir
        inside = "/root" if container.settings["REMAP_ROOT"] else home
        # After the other hooks, so that none of them takes it for a part of the image.
        places = f"{fstab.escape(home)} {fstab.escape(inside)}"
        container.hook_mounts += f"{places} none x-create=dir,bind,rw,nosuid\n"
        container.variables.append(("HOME", inside))


def copy_time_zone(container: Assembly) -> None:
    """A copy and not a mount, so that installing tzdata still works."""
    if not os.path.islink("/etc/localtime"):
        return
    with OddImage():
        zone, link = os.readlink("/etc/localtime"), f"{container.path('/etc')}/localtime"
        if not (os.path.islink(link) and os.readlink(link) == zone):
            os.makedirs(os.path.dirname(link), 0o755, exist_ok=True)
            if os.path.lexists(link):
                os.unlink(link)
            os.symlink(zone, link)
        if not container.has_file("/etc/localtime") and os.path.exists("/etc/localtime"):
            container.write("/etc/localtime", files.read("/etc/localtime"))
