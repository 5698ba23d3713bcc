"""A container's filters of system calls."""

from __future__ import annotations

import ctypes
import errno
import os
import struct

from slxc.guest.enroot import EnrootError, linux

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

Path = tuple[int, int]
"""A folder's descriptor, and the address of a name."""

# For each machine: its audit architecture; the number of seccomp; those of setfsuid and setfsgid;
# those of the chown family, setgroups and the other set*id calls.
_MACHINES = {
    "x86_64": (0xC000003E, 317, (122, 123), (92, 93, 94, 260, 105, 106, 113, 114, 116, 117, 119)),
    "aarch64": (0xC00000B7, 277, (151, 152), (54, 55, 143, 144, 145, 146, 147, 149, 159)),
    "ppc64le": (0xC0000015, 358, (138, 139), (16, 95, 181, 289, 23, 46, 70, 71, 81, 164, 169)),
}
# The numbers of rename, renameat and renameat2.
_RENAMES = {"x86_64": (82, 264, 316), "aarch64": (None, 38, 276), "ppc64le": (38, 293, 357)}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _NOTIFY = 0x7FFF0000, 0x7FC00000
_PRETEND = 0x00050000  # it fails the call with error number 0
_SET_MODE_FILTER, _SPEC_ALLOW, _NEW_LISTENER, _UNINTERRUPTED = 1, 4, 8, 32
_AT_FDCWD = -100


def install() -> None:
    """Lets package managers believe that they changed an owner or a user.

    A container has one uid and one gid, so those calls could only fail. They now do nothing.
    """
    architecture, _, queries, pretended = _MACHINES[_machine()]
    _install(_program(architecture, queries, pretended, _PRETEND), 0, _SPEC_ALLOW)


def listen_to_renames() -> int:
    """Each rename waits from now on for whoever has the descriptor that this returns."""
    code = _program(_MACHINES[_machine()][0], (), tuple(rename_calls()), _NOTIFY)
    return _install(code, _NEW_LISTENER | _SPEC_ALLOW, _UNINTERRUPTED)


def rename_calls() -> dict[int, Callable[[list[int]], tuple[Path, Path, int]]]:
    """By number, what makes a source, a target and flags of the call's arguments."""
    readers: list[Callable[[list[int]], tuple[Path, Path, int]]] = [
        lambda given: ((_AT_FDCWD, given[0]), (_AT_FDCWD, given[1]), 0),
        lambda given: ((given[0], given[1]), (given[2], given[3]), 0),
        lambda given: ((given[0], given[1]), (given[2], given[3]), given[4] & 0xFFFFFFFF),
    ]
    calls = zip(_RENAMES[_machine()], readers, strict=True)
    return {number: reader for number, reader in calls if number}


def _machine() -> str:
    if (machine := os.uname().machine) not in _MACHINES:
        raise EnrootError(f"Unsupported architecture: {machine}")
    return machine


def _install(code: bytes, flags: int, newer_flags: int) -> int:
    instructions, seccomp = ctypes.create_string_buffer(code), _MACHINES[_machine()][1]
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    try:
        return linux.syscall(seccomp, _SET_MODE_FILTER, flags | newer_flags, program)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        return linux.syscall(seccomp, _SET_MODE_FILTER, flags, program)


def _program(
    architecture: int, queries: tuple[int, ...], caught: tuple[int, ...], action: int
) -> bytes:
    """`queries` are caught too, except with the argument -1, which only asks."""
    lines: list[tuple[int, int, str, str]] = [
        (_LOAD, _ARCHITECTURE, "", ""),
        (_JUMP_IF_EQUAL, architecture, "", "allow"),
        (_LOAD, _NUMBER, "", ""),
        *((_JUMP_IF_EQUAL, number, "catch", "") for number in caught),
        *((_JUMP_IF_EQUAL, number, "query", "") for number in queries),
        (_RETURN, _ALLOW, "", ""),
        (_LOAD, _FIRST_ARGUMENT, "", ""),
        (_JUMP_IF_EQUAL, 0xFFFFFFFF, "allow", "catch"),
        (_RETURN, _ALLOW, "", ""),
        (_RETURN, action, "", ""),
    ]
    labels = {"query": len(lines) - 4, "allow": len(lines) - 2, "catch": len(lines) - 1}
    code = b""
    for index, (operation, value, *branches) in enumerate(lines):
        distances = [labels[label] - index - 1 if label else 0 for label in branches]
        code += struct.pack("HBBI", operation, *distances, value)
    return code
