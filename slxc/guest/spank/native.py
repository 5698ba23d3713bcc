"""Slurm's own functions, which the process that loaded the plugin exports."""

import ctypes
import os

slurm = ctypes.CDLL(None)


class SpankError(Exception):
    """A refusal, which needs no traceback. Each line of its message is logged as an error."""


class Refusal(SpankError):
    """A job_submit or cli_filter plugin refuses the job, and the user sees the message."""


class Misuse(SpankError):
    """The plugin asked for what cannot be had. Uncaught, that is a bug like any other."""


def check(status: int, action: str) -> None:
    if status != 0:
        slurm.spank_strerror.restype = ctypes.c_char_p
        raise Misuse(f"{action}: {slurm.spank_strerror(status).decode()}")


def log(function: str, plugin: str, message: str) -> None:
    for line in message.split("\n"):
        getattr(slurm, function)(b"%s: %s", plugin.encode(), os.fsencode(line))
