"""A view of the node without the host's folders, so that nothing is written through to them."""

import ctypes
import os
from collections.abc import Iterator
from contextlib import contextmanager

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import Failure, names_in, read

_LIBC = ctypes.CDLL(None, use_errno=True)
_NEW_NAMESPACE, _RECURSIVELY_PRIVATE, _LAZY = 0x20000, 0x4000 | 0x40000, 2


def _check(status: int, action: str) -> None:
    if status != 0:
        raise Failure(f"cannot {action}: {os.strerror(ctypes.get_errno())}")


def enter_own_namespace() -> None:
    _check(_LIBC.unshare(_NEW_NAMESPACE), "make a mount namespace")
    _check(_LIBC.mount(None, b"/", None, _RECURSIVELY_PRIVATE, None), "make mounts private")


def mount_tmpfs(path: str) -> None:
    os.makedirs(path, exist_ok=True)
    _check(_LIBC.mount(b"build", os.fsencode(path), b"tmpfs", 0, b"mode=755"), f"mount {path}")


@contextmanager
def without_host_folders() -> Iterator[None]:
    """Other processes keep their view."""
    nodes_own = os.open("/proc/self/ns/mnt", os.O_RDONLY)
    enter_own_namespace()
    try:
        for place in _places_of_host_folders():
            # A folder that was mounted again for new users lies there several times.
            while _LIBC.umount2(os.fsencode(place), _LAZY) == 0:
                pass
        yield
    finally:
        _check(_LIBC.setns(nodes_own, _NEW_NAMESPACE), "return to the node's mounts")
        os.close(nodes_own)


def _places_of_host_folders() -> list[str]:
    """Outer ones first, which take those inside them along."""
    shared = [line.split(" ", 3)[3] for line in read(LAYOUT["shared_folders"]).splitlines()]
    live = [line.split(" ")[2] for line in read(LAYOUT["live_code_list"]).splitlines()]
    by_the_engine = [f"{LAYOUT['host_mounts']}/{name}" for name in names_in(LAYOUT["host_mounts"])]
    return [*shared, *live, *by_the_engine]
