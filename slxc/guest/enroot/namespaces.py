"""Making a container's namespaces, and joining them."""

import os

from slxc.guest.enroot import EnrootError, files, linux, programs, seccomp
from slxc.guest.enroot.settings import Settings

KINDS = ("user", "cgroup", "mnt", "ipc", "uts", "net")
"""In the order of joining."""

_OPTIONAL = {"NET": linux.CLONE_NEWNET, "IPC": linux.CLONE_NEWIPC, "UTS": linux.CLONE_NEWUTS}


def create(settings: Settings, lock: int | None) -> None:
    """Move into new namespaces, with all capabilities there. `lock` is that of the container."""
    if not (os.geteuid() == 0 and settings["ALLOW_SUPERUSER"]):
        _enter_user_namespace(settings, remaps_root=bool(settings["REMAP_ROOT"]))
        seccomp.install()
    if settings["UNSHARE_PID"]:
        from slxc.guest.enroot.pid_namespace import continue_in_child

        linux.unshare(linux.CLONE_NEWPID)
        continue_in_child(lock)
        settings["PID"] = os.readlink("/proc/self")
    wanted = [flag for name, flag in _OPTIONAL.items() if settings[f"UNSHARE_{name}"]]
    _unshare_mounts(sum(wanted))
    if linux.CLONE_NEWNET in wanted:
        _raise_loopback()


def gain_rights_over_own_files(settings: Settings) -> None:
    """Whatever their modes, also for the programs that we run, and with mounts of our own."""
    if os.geteuid() != 0:
        _enter_user_namespace(settings, remaps_root=False)
        linux.share_capabilities()
    _unshare_mounts()


def open_all(pid: int, kinds: tuple[str, ...] = KINDS) -> dict[str, int]:
    return {kind: os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY) for kind in kinds}


def foreign(namespaces: dict[str, int]) -> dict[str, int]:
    """Those that this process is not in already."""
    return {
        kind: descriptor
        for kind, descriptor in namespaces.items()
        if not files.is_same(descriptor, f"/proc/self/ns/{kind}")
    }


def join(namespaces: dict[str, int]) -> None:
    """They must be `foreign`, since a process cannot join its own user namespace."""
    for kind, descriptor in namespaces.items():
        try:
            linux.setns(descriptor)
        except OSError as error:
            name = "mount" if kind == "mnt" else kind
            raise EnrootError(f"couldn't join {name} namespace: {error.strerror}") from None


def _unshare_mounts(others: int = 0) -> None:
    linux.unshare(linux.CLONE_NEWNS | others)
    linux.mount("none", "/", flags=linux.MS_REC | linux.MS_SLAVE)


def _enter_user_namespace(settings: Settings, *, remaps_root: bool) -> None:
    """A freshly executed helper makes the namespace, and we map and join it.

    To map our own we would have to be dumpable, and in a fork of slurmstepd that would show
    root's memory to the user.
    """
    (input, to_helper), (from_helper, output) = os.pipe(), os.pipe()
    os.write(to_helper, b"\0")
    helper = programs.spawn(
        ["unshare", "--user", "cat"],
        {"PATH": settings.environ.get("PATH") or programs.DEFAULT_PATH},
        {0: input, 1: output, 2: output},
    )
    os.close(input)
    os.close(output)
    try:
        if (echo := os.read(from_helper, 1000)) != b"\0":
            raise _refused((echo + os.read(from_helper, 1000)).decode().rpartition(": ")[2].strip())
        files.write(f"/proc/{helper}/setgroups", "deny")
        for name, outside in (("uid_map", os.geteuid()), ("gid_map", os.getegid())):
            inside = 0 if remaps_root else outside
            files.write(f"/proc/{helper}/{name}", f"{inside} {outside} 1")
        namespace = os.open(f"/proc/{helper}/ns/user", os.O_RDONLY)
        linux.setns(namespace)
        os.close(namespace)
    except OSError as error:
        raise _refused(str(error.strerror)) from None
    finally:
        os.close(to_helper)
        os.close(from_helper)
        programs.wait(helper)


def _refused(reason: str) -> EnrootError:
    return EnrootError(
        f"failed to create user namespace: {reason}\n"
        "This host restricts them. Its administrator should check the sysctls "
        "user.max_user_namespaces and kernel.apparmor_restrict_unprivileged_userns, "
        "and any seccomp filter on slurmd."
    )


def _raise_loopback() -> None:
    import _socket
    import fcntl
    import struct

    set_interface_flags, up = 0x8914, 1
    any_socket = _socket.socket(_socket.AF_INET, _socket.SOCK_DGRAM)
    fcntl.ioctl(any_socket.fileno(), set_interface_flags, struct.pack("16sH22x", b"lo", up))
    any_socket.close()
