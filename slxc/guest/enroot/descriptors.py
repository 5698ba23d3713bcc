"""Handing open files to related processes."""

import _socket  # `socket` itself takes several milliseconds to import
import os
import struct

Socket = _socket.socket
_MOST = 16
_BEYOND_ANY = 2**31 - 1


def channel() -> tuple[Socket, Socket]:
    """Descriptors that were sent stay open, locks and all, while either end is unread and open."""
    return _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_DGRAM)


def close_all(*, but: list[int]) -> None:
    first = 0
    for kept in [*sorted(but), _BEYOND_ANY]:
        if first < kept:  # Python takes an empty range that ends at 0 for all
            os.closerange(first, kept)
        first = kept + 1


def send(end: Socket, descriptors: list[int]) -> None:
    packed = struct.pack(f"{len(descriptors)}i", *descriptors)
    end.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, packed)])


def receive(end: Socket, *, leave: bool = False) -> list[int]:
    """What was sent, without waiting. With `leave`, copies of it, which others can have too."""
    flags = _socket.MSG_DONTWAIT | _socket.MSG_CMSG_CLOEXEC | (_socket.MSG_PEEK if leave else 0)
    try:
        _, controls, _, _ = end.recvmsg(1, _socket.CMSG_SPACE(4 * _MOST), flags)
    except BlockingIOError:
        return []
    return [number for *_, packed in controls for (number,) in struct.iter_unpack("i", packed)]
