"""Lets a container that is an overlay rename whatever a plain folder could.

In a user namespace, the kernel refuses to rename a folder of the image. So each rename waits for
a supervisor, which first moves such a folder into the container's own layer.
"""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` itself imports enum
import _socket
import errno
import fcntl
import os
import select
import stat
import struct

from slxc.guest.enroot import copy_up, descriptors, linux, seccomp
from slxc.guest.enroot.containers import LOCK

_RECEIVE, _SEND, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40082104
_SAME_CPU, _GO_AHEAD = 1, 1
_REQUEST = struct.Struct("QI4xi12x6Q")  # its id, the process, the call and its arguments
_ANSWER = struct.Struct("QqiI")  # the id, the call's value, minus its error, and flags
_EXCHANGE = 2
_AT_FDCWD, _PATH_MAX = -100, 4096


class Renames:
    """Make it before forking whatever will serve or join."""

    def __init__(self) -> None:
        self._ours, self._supervisors = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)

    @property
    def descriptors(self) -> list[int]:
        return [self._ours.fileno(), self._supervisors.fileno()]

    def serve(self, *, as_child: bool = False) -> None:
        """Call in the container. A child costs less, but the command that we become inherits it."""
        if (child := os.fork()) == 0:
            try:
                if as_child or os.fork() == 0:
                    _Supervisor(self._supervisors).run()
            finally:
                os._exit(0)
        if not as_child:
            os.waitpid(child, 0)
        self._supervisors.send(b".")

    def join(self) -> None:
        """Have the renames of this process and its children supervised, if somebody serves."""
        try:
            self._ours.recv(1, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
            listener = seccomp.listen_to_renames()
        except OSError as error:
            # Nobody serves, or an outer supervisor has the only listener that the kernel allows.
            if error.errno in (errno.EAGAIN, errno.EBUSY):
                return
            raise
        descriptors.send(self._ours, [listener])
        os.close(listener)

    def close(self) -> None:
        """The supervisor ends once those who have joined are gone."""
        self._ours.shutdown(_socket.SHUT_WR)


class _Supervisor:
    def __init__(self, channel: descriptors.Socket) -> None:
        self._channel = channel
        self._calls = seccomp.rename_calls()
        self._overlay = os.stat("/").st_dev
        self._born = os.stat(f"/{LOCK}").st_mtime_ns

    def run(self) -> None:
        # What Slurm or a terminal sends to the whole job is meant for its commands.
        _signal.pthread_sigmask(_signal.SIG_BLOCK, _signal.valid_signals())
        os.setsid()
        os.chdir("/")
        linux.name_process("enroot-renames")
        descriptors.close_all(but=[self._channel.fileno()])
        poll, waiting = select.poll(), {self._channel.fileno()}
        poll.register(self._channel, select.POLLIN)
        while waiting:
            for descriptor, events in poll.poll():
                if descriptor != self._channel.fileno() and events & select.POLLIN:
                    self._answer(descriptor)
                elif descriptor == self._channel.fileno() and (new := self._accept()):
                    poll.register(new[0], select.POLLIN)
                    waiting.add(new[0])
                else:
                    poll.unregister(descriptor)
                    waiting.remove(descriptor)

    def _accept(self) -> list[int]:
        try:
            listeners = descriptors.receive(self._channel)
        except ConnectionResetError:  # the others have closed it, and left our mark unread
            listeners = descriptors.receive(self._channel)
        try:
            for listener in listeners:
                fcntl.ioctl(listener, _SET_FLAGS, _SAME_CPU)
        except OSError:
            pass  # before Linux 6.6, each rename takes a little longer
        return listeners

    def _answer(self, listener: int) -> None:
        request = bytearray(_REQUEST.size)
        try:
            fcntl.ioctl(listener, _RECEIVE, request)
        except OSError:
            return  # a signal has interrupted the call
        id, pid, call, *arguments = _REQUEST.unpack(request)
        try:
            is_done = self._prepare(pid, *self._calls[call](arguments))
        except (OSError, ValueError, OverflowError, RecursionError):
            is_done = False  # the kernel will tell the caller what is wrong
        try:
            fcntl.ioctl(listener, _SEND, _ANSWER.pack(id, 0, 0, 0 if is_done else _GO_AHEAD))
        except OSError:
            pass  # the caller was killed meanwhile

    def _prepare(self, pid: int, source: seccomp.Path, target: seccomp.Path, flags: int) -> bool:
        """True if that has left nothing for the call itself to do."""
        status = os.lstat(old := _path_of(pid, *source))
        if status.st_nlink == 1 and not stat.S_ISDIR(status.st_mode) and not flags & _EXCHANGE:
            return False
        new = _path_of(pid, *target)
        if os.stat(os.path.dirname(new)).st_dev != self._overlay:
            return False
        for path in (old, new) if flags & _EXCHANGE else (old,):
            if self._may_be_the_images(os.lstat(path)):
                copy_up.make_movable(path)
        return not flags and copy_up.rename_onto_own_link(old, new)

    def _may_be_the_images(self, folder: os.stat_result) -> bool:
        """The kernel gives one link to a folder that is in both layers."""
        is_older = folder.st_nlink == 1 or folder.st_ctime_ns <= self._born
        return stat.S_ISDIR(folder.st_mode) and folder.st_dev == self._overlay and is_older


def _path_of(pid: int, folder: int, address: int) -> str:
    """By which we reach what the caller has named."""
    memory = os.open(f"/proc/{pid}/mem", os.O_RDONLY)
    try:
        path = os.fsdecode(os.pread(memory, _PATH_MAX, address).partition(b"\0")[0])
    finally:
        os.close(memory)
    folder = (folder + 2**31) % 2**32 - 2**31  # an int, in a register of twice its size
    start = "root" if path.startswith("/") else "cwd" if folder == _AT_FDCWD else f"fd/{folder}"
    return f"/proc/{pid}/{start}/{path.strip('/')}"
