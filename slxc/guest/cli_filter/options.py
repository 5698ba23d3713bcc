"""The options of srun, sbatch or salloc."""

import ctypes
import os

from slxc.guest.spank.native import Misuse, slurm


class Options:
    """By their long names. Values are text, as on the command line: options["time"] = "30"."""

    def __init__(self, address: int, *, is_early: bool) -> None:
        self._options, self._is_early = ctypes.c_void_p(address), is_early

    def __contains__(self, name: str) -> bool:
        return bool(slurm.slurm_option_isset(self._options, name.encode()) & 0xFF)

    def __getitem__(self, name: str) -> str | None:
        """None if it is not set."""
        if name not in self:
            return None
        slurm.slurm_option_get.restype = ctypes.c_char_p
        return os.fsdecode(slurm.slurm_option_get(self._options, name.encode()) or b"")

    def __setitem__(self, name: str, value: str | int) -> None:
        text = os.fsencode(str(value))
        if slurm.slurm_option_set(self._options, name.encode(), text, self._is_early) != 0:
            raise Misuse(f"{self.command} does not take --{name}={value}")

    def __delitem__(self, name: str) -> None:
        if not slurm.slurm_option_reset(self._options, name.encode()) & 0xFF:
            raise Misuse(f"{self.command} has no option --{name}")

    @property
    def command(self) -> str:
        return os.fsdecode(ctypes.c_char_p.in_dll(slurm, "program_invocation_short_name").value)  # type: ignore[arg-type]

    @property
    def time_limit(self) -> int | None:
        """--time in minutes. Without a limit, that is 2**32 - 1."""
        text = self["time"]
        return None if text is None else slurm.time_str2mins(text.encode()) & 0xFFFFFFFF

    @time_limit.setter
    def time_limit(self, minutes: int) -> None:
        self["time"] = minutes
