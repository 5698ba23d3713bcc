"""The filter that lets package managers believe that they changed an owner or a user.

A container has one uid and one gid, so those calls could only fail. They return 0 and do nothing.
"""

import ctypes
import errno
import os
import struct

from slxc.guest.enroot import EnrootError, linux

# For each machine: its audit architecture; the number of seccomp; those of setfsuid and setfsgid;
# those of the chown family, setgroups and the other set*id calls.
_MACHINES = {
    "x86_64": (0xC000003E, 317, (122, 123), (92, 93, 94, 260, 105, 106, 113, 114, 116, 117, 119)),
    "aarch64": (0xC00000B7, 277, (151, 152), (54, 55, 143, 144, 145, 146, 147, 149, 159)),
    "ppc64le": (0xC0000015, 358, (138, 139), (16, 95, 181, 289, 23, 46, 70, 71, 81, 164, 169)),
}
_LOAD, _JUMP_IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW, _PRETEND = 0x7FFF0000, 0x00050000  # the second fails the call with error number 0
_SET_MODE_FILTER, _SPEC_ALLOW = 1, 4


def install() -> None:
    machine = os.uname().machine
    if machine not in _MACHINES:
        raise EnrootError(f"Unsupported architecture: {machine}")
    architecture, seccomp, queries, pretended = _MACHINES[machine]
    code = _program(architecture, queries, pretended)
    instructions = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(instructions))
    try:
        linux.syscall(seccomp, _SET_MODE_FILTER, _SPEC_ALLOW, program)
    except OSError as error:
        if error.errno != errno.EINVAL:
            raise
        linux.syscall(seccomp, _SET_MODE_FILTER, 0, program)


def _program(architecture: int, queries: tuple[int, ...], pretended: tuple[int, ...]) -> bytes:
    """`queries` are pretended too, except with the argument -1, which only asks."""
    lines: list[tuple[int, int, str, str]] = [
        (_LOAD, _ARCHITECTURE, "", ""),
        (_JUMP_IF_EQUAL, architecture, "", "allow"),
        (_LOAD, _NUMBER, "", ""),
        *((_JUMP_IF_EQUAL, number, "pretend", "") for number in pretended),
        *((_JUMP_IF_EQUAL, number, "query", "") for number in queries),
        (_RETURN, _ALLOW, "", ""),
        (_LOAD, _FIRST_ARGUMENT, "", ""),
        (_JUMP_IF_EQUAL, 0xFFFFFFFF, "allow", "pretend"),
        (_RETURN, _ALLOW, "", ""),
        (_RETURN, _PRETEND, "", ""),
    ]
    labels = {"query": len(lines) - 4, "allow": len(lines) - 2, "pretend": len(lines) - 1}
    code = b""
    for index, (operation, value, *branches) in enumerate(lines):
        distances = [labels[label] - index - 1 if label else 0 for label in branches]
        code += struct.pack("HBBI", operation, *distances, value)
    return code
