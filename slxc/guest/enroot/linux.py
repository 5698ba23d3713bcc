"""System calls that Python 3.11 does not wrap."""

import ctypes
import os
from ctypes import c_long, c_uint32, c_ulong

CLONE_NEWNS = 0x20000
CLONE_NEWCGROUP = 0x2000000
CLONE_NEWUTS = 0x4000000
CLONE_NEWIPC = 0x8000000
CLONE_NEWUSER = 0x10000000
CLONE_NEWPID = 0x20000000
CLONE_NEWNET = 0x40000000

MS_RDONLY = 0x1
MS_NOSUID = 0x2
MS_NODEV = 0x4
MS_NOEXEC = 0x8
MS_REMOUNT = 0x20
MS_NOATIME = 0x400
MS_NODIRATIME = 0x800
MS_BIND = 0x1000
MS_MOVE = 0x2000
MS_REC = 0x4000
MS_UNBINDABLE = 0x20000
MS_PRIVATE = 0x40000
MS_SLAVE = 0x80000
MS_SHARED = 0x100000
MS_RELATIME = 0x200000
MS_STRICTATIME = 0x1000000

PR_SET_PDEATHSIG = 1
PR_SET_NO_NEW_PRIVS = 38

SIGKILL, SIGPIPE, SIGTERM, SIGCONT, SIGXFSZ = 9, 13, 15, 18, 25

_MNT_DETACH = 2
_AT_FDCWD = -100
_SYS_OPEN_TREE, _SYS_MOVE_MOUNT = 428, 429
_PR_CAP_AMBIENT, _AMBIENT_RAISE, _AMBIENT_CLEAR_ALL = 47, 2, 4

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int, path: str | None = None) -> int:
    if result < 0:
        number = ctypes.get_errno()
        raise OSError(number, os.strerror(number), path)
    return result


def syscall(number: int, *arguments: object) -> int:
    words = (c_long(each) if isinstance(each, int) else each for each in arguments)
    return _checked(_libc.syscall(c_long(number), *words))


def prctl(option: int, *arguments: int) -> None:
    _checked(_libc.prctl(option, *map(c_ulong, (*arguments, 0, 0, 0, 0)[:4])))


def unshare(flags: int) -> None:
    _checked(_libc.unshare(flags))


def setns(namespace: int) -> None:
    _checked(_libc.setns(namespace, 0))


def mount(source: str, target: str, type: str = "none", flags: int = 0, data: str = "") -> None:
    words = map(os.fsencode, (source, target, type))
    _checked(_libc.mount(*words, c_ulong(flags), os.fsencode(data) or None), target)


def detach(target: str) -> None:
    _checked(_libc.umount2(os.fsencode(target), _MNT_DETACH), target)


def pivot_root(root: str) -> None:
    """Make `root` the root, and let go of the old one."""
    os.chdir(root)
    _checked(_libc.pivot_root(b".", b"."), root)
    detach(".")
    os.chdir("/")


def clone_mount(path: str) -> int:
    """A descriptor for a copy of the mount at `path`, without the mounts beneath it."""
    open_tree_clone = 1
    return syscall(_SYS_OPEN_TREE, _AT_FDCWD, os.fsencode(path), open_tree_clone | os.O_CLOEXEC)


def attach_mount(clone: int, target: str) -> None:
    source_is_the_descriptor = 4
    syscall(_SYS_MOVE_MOUNT, clone, b"", _AT_FDCWD, os.fsencode(target), source_is_the_descriptor)


def share_capabilities() -> None:
    """Let the programs that we execute keep our capabilities, although we may not be uid 0."""
    header, sets = (c_uint32 * 2)(0x20080522, 0), (c_uint32 * 6)()
    _checked(_libc.capget(header, sets))
    sets[2], sets[5] = sets[1], sets[4]  # inheritable = permitted, in two halves
    _checked(_libc.capset(header, sets))
    permitted = sets[1] | sets[4] << 32
    for capability in range(permitted.bit_length()):
        if permitted >> capability & 1:
            prctl(_PR_CAP_AMBIENT, _AMBIENT_RAISE, capability)


def stop_sharing_capabilities() -> None:
    prctl(_PR_CAP_AMBIENT, _AMBIENT_CLEAR_ALL)


def name_process(name: str) -> None:
    set_name = 15
    _checked(_libc.prctl(set_name, name.encode()))


def limit_file_size(size: int) -> None:
    file_size = 1
    _checked(_libc.setrlimit(file_size, (c_ulong * 2)(size, size)))


def restore_default_signals(*more: int) -> None:
    """Undo Python's ignoring of these, which a program that we become would inherit."""
    for signal in (SIGPIPE, SIGXFSZ, *more):
        _libc.signal(signal, None)
