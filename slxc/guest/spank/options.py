"""A plugin's options for srun, sbatch and salloc."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref, c_char_p, c_int, c_void_p

from slxc.guest.spank.native import check, slurm

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Guard = Callable[[Callable[[], None]], int]

_NO_ARGUMENT, _REQUIRED_ARGUMENT, _OPTIONAL_ARGUMENT = range(3)
_Callback = ctypes.CFUNCTYPE(c_int, c_int, c_char_p, c_int)


class _Option(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("arginfo", c_char_p),
        ("usage", c_char_p),
        ("has_arg", c_int),
        ("val", c_int),
        ("cb", _Callback),
    )


class Options:
    """It lasts as long as the process, since Slurm calls back long after `add`."""

    def __init__(self, guard: Guard) -> None:
        self._guard = guard
        self._callbacks: list[object] = []
        self.given: dict[str, str] = {}

    def add(
        self,
        handle: c_void_p,
        name: str,
        help: str,
        callback: Callable[[str], None] | None,
        argument: str | None,
        is_optional: bool,
    ) -> None:
        def deliver(_index: int, value: bytes | None, _remote: int) -> int:
            text = self.given[name] = _text(value, is_optional) if argument else ""
            return self._guard(lambda: callback(text)) if callback else 0

        self._callbacks.append(native := _Callback(deliver))
        takes = _OPTIONAL_ARGUMENT if is_optional else _REQUIRED_ARGUMENT
        arginfo, has_arg = (argument.encode(), takes) if argument else (None, _NO_ARGUMENT)
        option = _Option(name.encode(), arginfo, help.encode(), has_arg, 0, native)
        check(slurm.spank_option_register(handle, byref(option)), f"cannot add --{name}")


def option_of_job_script(handle: c_void_p, name: str) -> str | None:
    """There `init` does not run, so Slurm has nothing to deliver to."""
    option, value = _Option(name.encode(), b"", b"", _OPTIONAL_ARGUMENT), c_char_p()
    if slurm.spank_option_getopt(handle, byref(option), byref(value)) != 0:
        return None
    return _text(value.value, may_be_absent=True)


def _text(value: bytes | None, may_be_absent: bool) -> str:
    # Slurm passes an absent value on by way of printf.
    return "" if value is None or (may_be_absent and value == b"(null)") else os.fsdecode(value)
