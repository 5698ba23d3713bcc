"""Lets task prologs run inside a container on Slurm 24.11, whoever names them.

That release starts scripts through a fresh copy of slurmstepd, whose libraries no image has. It
starts them directly, as other releases do, once it is given a launcher that does not exist.
"""

import ctypes
import os

from slxc.guest.spank import Spank
from slxc.guest.spank.native import slurm


def launch_scripts_directly(spank: Spank) -> None:
    """In a task's own process. Slurm's error about it is kept from the user and from the log."""
    if not spank.slurm_version.startswith("24.11."):
        return
    slurm.log_fp.restype = ctypes.c_void_p
    log = slurm.fileno(ctypes.c_void_p(slurm.log_fp()))
    # A program that logs to its stderr has no other file.
    saved = {each: (os.dup(each), os.get_inheritable(each)) for each in {2, log}}
    nothing = os.open(os.devnull, os.O_WRONLY)
    for each in saved:
        os.dup2(nothing, each)
    slurm.run_command_init(0, None, b"/no launcher in a pyxis container")
    for each, (copy, is_inheritable) in saved.items():
        os.dup2(copy, each, is_inheritable)
        os.close(copy)
    os.close(nothing)
