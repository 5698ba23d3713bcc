"""The daemon `slurmds`, which stands for the slurmd of all nodes of a pack.

To stop it stops each slurmd, and leaves the nodes on, so their jobs outlive a restart.
"""

import os
import signal
import socket
import time

from slxc.guest.agent import packed
from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.packed import Node
from slxc.guest.agent.system import read, remove, run, write
from slxc.guest.pack import booting, mounts

_SIGNALS = {signal.SIGTERM, signal.SIGCONT}
_SECONDS_TO_START, _SECONDS_TO_STOP = 30, 4


def supervise() -> None:
    signal.pthread_sigmask(signal.SIG_BLOCK, _SIGNALS)
    os.umask(0o022)
    os.makedirs(LAYOUT["packed"], exist_ok=True)
    mounts.share_with_nodes()
    if os.path.islink(LAYOUT["gpu_driver"]):
        run("ldconfig")
    _start()
    while signal.sigwait(_SIGNALS) == signal.SIGCONT and not _is_told_to_stop():
        if os.path.exists(LAYOUT["pack_wakes"]):
            _start()
    _stop()


def _start() -> None:
    """What a fault has stopped stays so, unless the host has asked for all."""
    remove(LAYOUT["pack_ready"])
    wakes_all = os.path.exists(LAYOUT["pack_wakes"])
    remove(LAYOUT["pack_wakes"])
    ports = booting.ports()
    for node in packed.nodes():  # all of these first, since another may need the port
        port = ports.get(node.name)
        if not port or read(f"{node.folder}/shape") != booting.shape_of(port):
            node.kill()
            booting.forget(node)
            os.rmdir(node.folder)
    # Hundreds that start at once would keep each other from answering slurmctld.
    at_once, starting = max(2, len(os.sched_getaffinity(0)) // 2), list[tuple[Node, int]]()
    for name, port in ports.items():
        if _is_told_to_stop():
            return
        if _start_slurmd(node := Node(name), wakes_all):
            starting.append((node, port))
        if len(starting) >= at_once:
            _await_slurmd(*starting.pop(0))
    for each in starting:
        _await_slurmd(*each)
    write(LAYOUT["pack_ready"], "")


def _start_slurmd(node: Node, wakes_all: bool) -> bool:
    is_due = wakes_all or not os.path.exists(node.folder) or os.path.exists(_mark_of_stop(node))
    if is_due:
        remove(_mark_of_stop(node))
        remove(node.failure)
        if wakes_all:
            node.thaw()
        if node.init:
            node.tell_runit("u")
        elif wakes_all or not os.path.exists(node.folder):
            booting.boot(node)
    return is_due and node.state == "running"


def _await_slurmd(node: Node, port: int) -> None:
    deadline = time.monotonic() + _SECONDS_TO_START
    while not (_is_taken(port) or os.path.exists(node.failure) or _is_told_to_stop()):
        if time.monotonic() > deadline:
            print(f"The slurmd of {node.name} does not listen yet.", flush=True)
            return
        time.sleep(0.02)


def _is_taken(port: int) -> bool:
    """slurmd would log a connection as an error. With that option, this cannot get in its way."""
    with socket.socket() as trial:
        trial.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            trial.bind(("", port))
        except OSError:
            return True
    return False


def _stop() -> None:
    remove(LAYOUT["pack_ready"])
    left = [each for each in packed.nodes() if each.state == "running" and each.slurmd != "down"]
    for node in left:
        write(_mark_of_stop(node), "")
        node.tell_runit("d")
    deadline = time.monotonic() + _SECONDS_TO_STOP
    while (
        left := [each for each in left if each.slurmd != "down"]
    ) and time.monotonic() < deadline:
        time.sleep(0.02)
    for node in left:
        node.tell_runit("k")


def _mark_of_stop(node: Node) -> str:
    return f"{node.folder}/stopped-with-all"


def _is_told_to_stop() -> bool:
    return signal.SIGTERM in signal.sigpending()
