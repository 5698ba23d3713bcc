"""What a callback can ask of Slurm: spank.h, through ctypes."""

from __future__ import annotations

import os
from ctypes import POINTER, byref, c_char_p, create_string_buffer

from slxc.guest.spank.items import Items
from slxc.guest.spank.native import Misuse, check, log, slurm
from slxc.guest.spank.options import Options, option_of_job_script

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Literal

    Context = Literal["local", "remote", "allocator", "slurmd", "job_script"]

CONTEXTS: tuple[Context, ...] = ("local", "remote", "allocator", "slurmd", "job_script")
_NO_SUCH_VARIABLE = 3004
_LONGEST_VARIABLE = 128 << 10  # the kernel's limit


class Spank(Items):
    """Valid during one callback. Asking for what its context lacks raises SpankError."""

    def __init__(self, name: str, handle: int, args: list[str], options: Options) -> None:
        super().__init__(handle)
        self._name, self._options = name, options
        self.args = args
        """The words after the plugin's path in plugstack.conf."""

    @property
    def context(self) -> Context:
        """local is srun, remote is slurmstepd, allocator is sbatch or salloc."""
        return CONTEXTS[int(slurm.spank_context()) - 1]

    def supports(self, name: str) -> bool:
        """Whether this Slurm has a callback, such as "task_exit", or "prepend_task_argv"."""
        is_callback = slurm.spank_symbol_supported(f"slurm_spank_{name}".encode()) == 1
        return is_callback or hasattr(slurm, f"spank_{name}")

    def add_option(
        self,
        name: str,
        help: str,
        callback: Callable[[str], None] | None = None,
        *,
        argument: str | None = None,
        optional_argument: bool = False,
    ) -> None:
        """Add --NAME to srun, sbatch and salloc; call this in `init`.

        `argument` names the option's value in --help. `callback` gets that value, or "" for a
        flag, in the client and again in slurmstepd. Slurm may deliver an option more than once.
        """
        self._options.add(self._handle, name, help, callback, argument, optional_argument)

    def option(self, name: str) -> str | None:
        """After `init`, its value, "" for a flag, or None if the user did not give it."""
        if self.context == "job_script":
            return option_of_job_script(self._handle, name)
        return self._options.given.get(name)

    def environ(self) -> dict[str, str]:
        """A copy of the job's environment. In slurmstepd that is not os.environ."""
        if self.context != "remote":
            entries = POINTER(c_char_p).in_dll(slurm, "environ")
        else:
            entries = POINTER(c_char_p)()
            self._item("environ", byref(entries))
        variables, index = {}, 0
        while entries and (entry := entries[index]) is not None:
            name, _, value = os.fsdecode(entry).partition("=")
            variables[name] = value
            index += 1
        return variables

    def getenv(self, name: str) -> str | None:
        return self.environ().get(name)

    def setenv(self, name: str, value: str, *, overwrite: bool = True) -> None:
        """Set a variable in the job's environment."""
        if not overwrite and self.getenv(name) is not None:
            return
        if self.context != "remote":
            os.environ[name] = value
            return
        status = slurm.spank_setenv(self._handle, os.fsencode(name), os.fsencode(value), 1)
        check(status, f"cannot set {name}")

    def unsetenv(self, name: str) -> None:
        if self.context != "remote":
            os.environ.pop(name, None)
            os.unsetenv(name)
            return
        check(slurm.spank_unsetenv(self._handle, os.fsencode(name)), f"cannot unset {name}")

    def job_control_getenv(self, name: str) -> str | None:
        """In srun, sbatch and salloc, and in job_prolog and job_epilog."""
        if self.context == "job_script":
            return self.getenv(f"SPANK_{name}")
        value = create_string_buffer(_LONGEST_VARIABLE)
        status = slurm.spank_job_control_getenv(self._handle, os.fsencode(name), value, len(value))
        if status == _NO_SUCH_VARIABLE:
            return None
        check(status, f"cannot get {name} here")
        return os.fsdecode(value.value)

    def job_control_setenv(self, name: str, value: str, *, overwrite: bool = True) -> None:
        """In the command that makes the job. Its prologs and epilogs see this as SPANK_NAME."""
        words = os.fsencode(name), os.fsencode(value)
        status = slurm.spank_job_control_setenv(self._handle, *words, overwrite)
        check(status, f"cannot set {name} here")

    def job_control_unsetenv(self, name: str) -> None:
        status = slurm.spank_job_control_unsetenv(self._handle, os.fsencode(name))
        check(status, f"cannot unset {name} here")

    def prepend_task_argv(self, words: Sequence[str]) -> None:
        """In task_init or task_init_privileged, run the task under another command."""
        if not self.supports("prepend_task_argv"):
            raise Misuse(f"prepend_task_argv needs Slurm 23.11, and this is {self.slurm_version}")
        argv = (c_char_p * len(words))(*map(os.fsencode, words))
        status = slurm.spank_prepend_task_argv(self._handle, len(words), argv)
        check(status, "cannot change the task's command here")

    def error(self, message: str) -> None:
        """Log an error, which also reaches the user's terminal."""
        log("slurm_error", self._name, message)

    def notice(self, message: str) -> None:
        """Tell the user something that is not an error."""
        log("slurm_spank_log", self._name, message)

    def info(self, message: str) -> None:
        """Write to the daemon's log, or in a command to the terminal."""
        log("slurm_info", self._name, message)

    def verbose(self, message: str) -> None:
        """As `info`, with srun -v or SlurmdDebug=verbose."""
        log("slurm_verbose", self._name, message)

    def debug(self, message: str, level: Literal[1, 2, 3] = 1) -> None:
        """As `info`, with srun -vv or SlurmdDebug=debug. Each level takes one more."""
        log(f"slurm_debug{level if level > 1 else ''}", self._name, message)
