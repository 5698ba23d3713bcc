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
        self._offered: dict[str, tuple[Callable[[str], None] | None, int]] = {}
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
        """With no handle, the shim has offered it already."""
        self._offered[name] = callback, argument_kind(argument, is_optional)
        if not handle:
            return
        native = _Callback(
            lambda _index, value, _remote: self.deliver(name, os.fsdecode(value or b""))
        )
        self._callbacks.append(native)
        arginfo = argument.encode() if argument else None
        option = _Option(name.encode(), arginfo, help.encode(), self._offered[name][1], 0, native)
        check(slurm.spank_option_register(handle, byref(option)), f"cannot add --{name}")

    def offers(self, name: str) -> bool:
        return name in self._offered

    def deliver(self, name: str, value: str) -> int:
        """Gives what Slurm expects of an option's callback."""
        callback, kind = self._offered[name]
        text = self.given[name] = _text(value, kind)
        return self._guard(lambda: callback(text)) if callback else 0


def argument_kind(argument: str | None, is_optional: bool) -> int:
    """Slurm's has_arg."""
    if not argument:
        return _NO_ARGUMENT
    return _OPTIONAL_ARGUMENT if is_optional else _REQUIRED_ARGUMENT


def option_of_job_script(handle: c_void_p, name: str) -> str | None:
    """There `init` does not run, so Slurm has nothing to deliver to."""
    option, value = _Option(name.encode(), b"", b"", _OPTIONAL_ARGUMENT), c_char_p()
    if slurm.spank_option_getopt(handle, byref(option), byref(value)) != 0:
        return None
    return _text(os.fsdecode(value.value or b""), _OPTIONAL_ARGUMENT)


def _text(value: str, kind: int) -> str:
    # Slurm passes an absent value on by way of printf.
    is_absent = kind == _NO_ARGUMENT or (kind == _OPTIONAL_ARGUMENT and value == "(null)")
    return "" if is_absent else value
