"""Switches one node of a pack on. Its first process is the runsv of its slurmd."""

import fcntl
import os
import shutil
import socket

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.packed import Node, birth_of
from slxc.guest.agent.system import Failure, names_in, read, write
from slxc.guest.enroot import linux
from slxc.guest.pack import cgroups, mounts
from slxc.guest.pack.entering import restore_signals

_TASKS_LEFT_TO_THE_HOST = 2000


def ports() -> dict[str, int]:
    rows = map(str.split, read(LAYOUT["packed_list"]).splitlines())
    return {name: int(port) for name, port in rows}


def shape_of(port: int) -> str:
    """What only a new boot can change."""
    return f"{port} {read(LAYOUT['size'])}"


def boot(node: Node) -> None:
    """Unless it is on."""
    os.makedirs(node.folder, exist_ok=True)
    lock = os.open(node.folder, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not node.init:
            _refuse_if_the_host_is_full(node)
            forget(node)
            write(f"{node.folder}/shape", shape_of(ports()[node.name]))
            if reason := _start(node):
                raise Failure(f"cannot start {node.name}: {reason}")
    finally:
        os.close(lock)


def forget(node: Node) -> None:
    """What a machine loses with its power."""
    for name in names_in(node.folder):
        path = f"{node.folder}/{name}"
        (shutil.rmtree if os.path.isdir(path) else os.unlink)(path)
    cgroups.remove(node)


def _refuse_if_the_host_is_full(node: Node) -> None:
    """Past that limit, no program of the host could start another."""
    tasks = int(read("/proc/loadavg").split()[3].partition("/")[2])
    most = int(read("/proc/sys/kernel/pid_max") or 1 << 22)
    if tasks + _TASKS_LEFT_TO_THE_HOST > most:
        raise Failure(
            f"cannot start {node.name}: the host has {tasks} threads, and its limit is {most}. "
            "On the engine's host, run: sudo sysctl -w kernel.pid_max=4194304"
        )


def _start(node: Node) -> str:
    """Gives the reason of a failure."""
    heard, told = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.setsid()
            linux.unshare(linux.CLONE_NEWPID)  # which only a child enters
            if init := os.fork():
                write(f"{node.folder}/init", f"{init} {birth_of(str(init))}")
            else:
                _become_init(node)
        except OSError as error:
            os.write(told, str(error).encode())
        finally:
            os._exit(0)
    os.close(told)
    os.waitpid(child, 0)
    with open(heard) as reason:
        return reason.read()


def _become_init(node: Node) -> None:
    linux.unshare(linux.CLONE_NEWNS | linux.CLONE_NEWUTS | linux.CLONE_NEWIPC)
    cgroups.enter_own(node)
    socket.sethostname(node.name)
    mounts.make_own(node)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in range(3):
        os.dup2(nothing, stream)
    restore_signals()
    variables = {"PATH": os.environ["PATH"], "SVDIR": LAYOUT["services"], "SLXC_OWN": "1"}
    os.execvpe("runsv", ["runsv", f"{LAYOUT['services']}/slurmd"], variables)
