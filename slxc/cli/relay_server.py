"""A cluster's relay, which makes `slxc exec` and the commands of `slxc env` quick.

It has imported slxc and holds a connection to the login node. For each caller it forks a process,
which takes over the caller's streams, folder and variables, and runs the usual code. It ends with
that connection, when its socket is removed, or after ten idle minutes.
"""

import gc
import marshal
import os
import select
import signal
import socket
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import NoReturn, cast

from slxc import backends
from slxc.backends.sockets import engine_choice
from slxc.cli import app, relay, slurm_command, streams
from slxc.cli.relay_client import DECLINED, TAKEN, installation
from slxc.connection import ClusterConnection, connect_to
from slxc.connection.channels import ChannelProcess, carry_channels
from slxc.connection.command_words import login_words
from slxc.paths import relay_socket

_IDLE_SECONDS = 600
# Seconds in which a command has the cores to itself, unless another caller comes.
_HEAD_START = 0.2
_PROGRAMS = {"slurm": slurm_command.main, "slxc": app.main}
# What such a path leads to depends on who opens it.
_OF_THE_CALLER = ("/dev/fd/", "/proc/self/", "/dev/tty")


class _Backend:
    """Starts the login node's commands on channels. For all else it connects to the engine."""

    def __init__(self, cluster: ClusterConnection, entrance: socket.socket) -> None:
        self.name, self._login, self._entrance = cluster.backend.name, cluster.login.name, entrance

    def spawn(
        self, cluster: str, node: str, words: Sequence[str], *, tty: bool
    ) -> backends.Process:
        if node == self._login and not tty:
            return ChannelProcess(self._entrance, words)
        return self._own.spawn(cluster, node, words, tty=tty)

    @cached_property
    def _own(self) -> backends.Backend:
        return backends.connect(self.name)

    def __getattr__(self, name: str) -> object:
        return getattr(self._own, name)


class _Relay:
    def __init__(self, name: str, inode: int) -> None:
        self._name, self._path, self._inode = name, relay_socket(name), inode
        self._listener = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        self._installation, self._engines = installation(), engine_choice()

    def serve(self) -> None:
        cluster = connect_to(self._name)
        entrance, carriers_end = socket.socketpair()
        # In a process of its own, since one with threads cannot fork safely.
        if os.fork() == 0:
            self._listener.close()
            entrance.close()
            _end_after(lambda: carry_channels(cluster.login, carriers_end))
        carriers_end.close()
        backend = cast(backends.Backend, _Backend(cluster, entrance))
        relay.served[self._name] = ClusterConnection(backend, self._name, cluster.record)
        self._rehearse()
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        gc.freeze()
        while self._see_a_caller_in(entrance):
            pass

    def _see_a_caller_in(self, entrance: socket.socket) -> bool:
        """Forks ahead of the caller, who then need not wait for that. False if none will come."""
        ours, theirs = socket.socketpair()
        if os.fork() == 0:
            ours.close()
            _end_after(lambda: self._await_caller(theirs))
        theirs.close()
        deadline = time.monotonic() + _IDLE_SECONDS
        with ours:
            while self._has_socket() and time.monotonic() < deadline:
                # The entrance is ready only once the connection to the node has ended.
                if ready := select.select([ours, entrance], [], [], 1)[0]:
                    if entrance in ready or not ours.recv(1):
                        return False
                    select.select([ours, self._listener], [], [], _HEAD_START)
                    return True
        return False

    def _await_caller(self, parent: socket.socket) -> None:
        self._rehearse()
        if parent not in select.select([self._listener, parent], [], [])[0]:
            caller = self._listener.accept()[0]
            with suppress(OSError):
                parent.send(TAKEN)
            self._take(caller)

    def _rehearse(self) -> None:
        """Some of a command's work. It fills caches, and has a fork copy the pages it needs."""
        session = slurm_command.Session(relay.served[self._name])
        login_words(
            ["true"], user=session.user, workdir=None, env=session.environment(), plain=False
        )
        app.rehearse(["exec", "--", "true"])

    def retire(self) -> None:
        if self._has_socket():
            self._path.unlink(missing_ok=True)

    def _has_socket(self) -> bool:
        with suppress(OSError):
            return self._path.stat().st_ino == self._inode
        return False

    def _take(self, caller: socket.socket) -> None:
        self._listener.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        descriptors = socket.recv_fds(caller, 1, 3)[1]
        size = int.from_bytes(caller.recv(4, socket.MSG_WAITALL))
        request = marshal.loads(caller.recv(size, socket.MSG_WAITALL))
        whose, program, arguments, env, folder, umask = request
        _take_variables(env)
        if (whose, engine_choice()) != (self._installation, self._engines):
            self.retire()
            return
        if any(each.startswith(_OF_THE_CALLER) for each in arguments):
            return
        os.chdir(folder)
        os.umask(umask)
        for number, descriptor in enumerate(descriptors):
            os.dup2(descriptor, number)
            os.close(descriptor)
        sys.argv = [program, *arguments]
        signal.signal(signal.SIGINT, signal.default_int_handler)
        caller.sendall(TAKEN)
        threading.Thread(target=_take_signals, args=[caller], daemon=True).start()
        reply = _outcome(_PROGRAMS[program])
        os.closerange(0, 3)  # so that whoever reads them sees their end with the caller's
        caller.sendall(reply)


def _take_variables(env: dict[bytes, bytes]) -> None:
    for name in set(os.environb) - set(env):
        del os.environb[name]
    os.environb.update(
        {name: env[name] for name in env if name and os.environb.get(name) != env[name]}
    )


def _take_signals(caller: socket.socket) -> None:
    """A caller that is killed takes this process with it."""
    with suppress(OSError):
        while number := caller.recv(1):
            signal.pthread_kill(threading.main_thread().ident or 0, number[0])
    os._exit(1)


def _outcome(program: Callable[[], None]) -> bytes:
    """What the interpreter would make of its end."""
    streams.guard()
    try:
        program()
    except relay.Declined:
        return DECLINED
    except SystemExit as end:
        if isinstance(end.code, int | None):
            return b"%d" % (end.code or 0)
        print(end.code, file=sys.stderr, flush=True)
    except KeyboardInterrupt:
        return b"%d" % (128 + signal.SIGINT)
    except Exception:
        traceback.print_exc()
    else:
        return b"0"
    return b"1"


def _end_after(work: Callable[[], None]) -> NoReturn:
    """For a forked process, which must not go on with its parent's code."""
    try:
        work()
    finally:
        os._exit(0)


if __name__ == "__main__":
    server = _Relay(sys.argv[1], int(sys.argv[2]))
    try:
        server.serve()
    finally:
        server.retire()
