"""Runs a command in one node of a pack, as an engine would in a container."""

import os
import signal

from slxc.guest.agent.packed import Node
from slxc.guest.agent.system import Failure
from slxc.guest.enroot import linux


def run_in(node: Node, command: list[str]) -> int:
    if node.state != "running":
        raise Failure(f"{node.name} is {node.state}. `slxc up` brings it back")
    kinds = ("pid", "uts", "ipc", "mnt")
    for namespace in [os.open(f"/proc/{node.init}/ns/{each}", os.O_RDONLY) for each in kinds]:
        linux.setns(namespace)
    if (child := os.fork()) == 0:  # only a child is in the node's list of processes
        os.setpgid(0, 0)  # since the host signals a command's group
        if os.isatty(0):
            signal.signal(signal.SIGTTOU, signal.SIG_IGN)
            os.tcsetpgrp(0, os.getpid())
        restore_signals()
        os.execvp(command[0], command)
    os.close(0)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


def restore_signals() -> None:
    """A program would inherit those that Python ignores, and those that were blocked."""
    for number in (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTTOU):
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
