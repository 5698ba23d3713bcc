"""What a callback can ask of Slurm: spank.h, through ctypes."""

from __future__ import annotations

import ctypes
import os
from ctypes import POINTER, byref, c_char_p, c_int, c_uint32, c_void_p

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Literal

    Context = Literal["local", "remote", "allocator", "slurmd", "job_script"]
    Guard = Callable[[Callable[[], None]], int]

_slurm = ctypes.CDLL(None)
_CONTEXTS: tuple[Context, ...] = ("local", "remote", "allocator", "slurmd", "job_script")
_JOB_ARGV, _JOB_ENV, _SUPPLEMENTARY_GIDS, _SLURM_VERSION = 9, 10, 19, 20
_OptionCallback = ctypes.CFUNCTYPE(c_int, c_int, c_char_p, c_int)
_live_callbacks: list[object] = []


class SpankError(Exception):
    """A failure that needs no traceback. Each line of its message is logged as an error."""


class _Option(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("arginfo", c_char_p),
        ("usage", c_char_p),
        ("has_arg", c_int),
        ("val", c_int),
        ("cb", _OptionCallback),
    )


class Spank:
    """Valid during one callback. Asking for what its context lacks raises SpankError."""

    def __init__(self, name: str, handle: int, args: list[str], guard: Guard) -> None:
        self._name, self._handle, self._guard = name, c_void_p(handle), guard
        self.args = args
        """The words after the plugin's path in plugstack.conf."""

    @property
    def context(self) -> Context:
        """local is srun, remote is slurmstepd, allocator is sbatch or salloc."""
        return _CONTEXTS[int(_slurm.spank_context()) - 1]

    @property
    def uid(self) -> int:
        return self._number(0, "uid")

    @property
    def gid(self) -> int:
        return self._number(1, "gid")

    @property
    def job_id(self) -> int:
        return self._number(2, "job_id")

    @property
    def step_id(self) -> int:
        return self._number(3, "step_id")

    @property
    def node_id(self) -> int:
        """This node's place among the step's, from 0."""
        return self._number(5, "node_id")

    @property
    def local_task_count(self) -> int:
        return self._number(6, "local_task_count")

    @property
    def total_task_count(self) -> int:
        return self._number(7, "total_task_count")

    @property
    def groups(self) -> list[int]:
        gids, count = POINTER(c_uint32)(), c_int()
        self._item(_SUPPLEMENTARY_GIDS, "groups", byref(gids), byref(count))
        return list(gids[: count.value])

    @property
    def slurm_version(self) -> str:
        version = c_char_p()
        self._item(_SLURM_VERSION, "slurm_version", byref(version))
        return (version.value or b"").decode()

    @property
    def argv(self) -> list[str]:
        count, words = c_int(), POINTER(c_char_p)()
        self._item(_JOB_ARGV, "argv", byref(count), byref(words))
        return [os.fsdecode(word) for word in words[: count.value]]

    def environ(self) -> dict[str, str]:
        """A copy of the job's environment. In slurmstepd that is not os.environ."""
        if self.context != "remote":
            entries = POINTER(c_char_p).in_dll(_slurm, "environ")
        else:
            entries = POINTER(c_char_p)()
            self._item(_JOB_ENV, "environ", byref(entries))
        variables, index = {}, 0
        while entries and (entry := entries[index]) is not None:
            name, _, value = os.fsdecode(entry).partition("=")
            variables[name] = value
            index += 1
        return variables

    def setenv(self, name: str, value: str) -> None:
        """Set a variable in the job's environment."""
        if self.context != "remote":
            os.environ[name] = value
            return
        status = _slurm.spank_setenv(self._handle, os.fsencode(name), os.fsencode(value), 1)
        _check(status, f"cannot set {name}")

    def unsetenv(self, name: str) -> None:
        if self.context != "remote":
            os.environ.pop(name, None)
            os.unsetenv(name)
            return
        _check(_slurm.spank_unsetenv(self._handle, os.fsencode(name)), f"cannot unset {name}")

    def add_option(
        self, name: str, help: str, callback: Callable[[str], None], *, argument: str | None = None
    ) -> None:
        """Add --NAME to srun, sbatch and salloc; call this in `init`.

        `argument` names the option's value in --help. `callback` gets that value, or "" for a
        flag, in the client and again in slurmstepd. Slurm may deliver an option more than once.
        """
        guard = self._guard

        def deliver(_index: int, value: bytes | None, _remote: int) -> int:
            return guard(lambda: callback(os.fsdecode(value or b"") if argument else ""))

        _live_callbacks.append(native := _OptionCallback(deliver))
        arginfo = argument.encode() if argument else None
        option = _Option(name.encode(), arginfo, help.encode(), bool(argument), 0, native)
        _check(_slurm.spank_option_register(self._handle, byref(option)), f"cannot add --{name}")

    def error(self, message: str) -> None:
        """Log an error, which also reaches the user's terminal."""
        log("slurm_error", self._name, message)

    def notice(self, message: str) -> None:
        """Tell the user something that is not an error."""
        log("slurm_spank_log", self._name, message)

    def info(self, message: str) -> None:
        """Write to the daemon's log."""
        log("slurm_info", self._name, message)

    def verbose(self, message: str) -> None:
        log("slurm_verbose", self._name, message)

    def _number(self, item: int, name: str) -> int:
        value = c_uint32()
        self._item(item, name, byref(value))
        return value.value

    def _item(self, item: int, name: str, *results: object) -> None:
        _check(_slurm.spank_get_item(self._handle, item, *results), f"cannot get {name} here")


def log(function: str, plugin: str, message: str) -> None:
    for line in message.split("\n"):
        getattr(_slurm, function)(b"%s: %s", plugin.encode(), os.fsencode(line))


def _check(status: int, action: str) -> None:
    if status != 0:
        _slurm.spank_strerror.restype = c_char_p
        raise SpankError(f"{action}: {_slurm.spank_strerror(status).decode()}")
