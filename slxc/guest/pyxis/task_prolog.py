"""Lets TaskProlog run inside a container on Slurm 24.11.

That release starts scripts through a fresh copy of slurmstepd, whose libraries no image has. It
starts them directly, as other releases do, once it is given a launcher that does not exist.
"""

import ctypes
import os

from slxc.guest.enroot import files
from slxc.guest.spank import Spank


def launch_scripts_directly(spank: Spank) -> None:
    """In a task's own process. Slurm logs an error for it, so only where there is a prolog."""
    if not (spank.slurm_version.startswith("24.11.") and _has_task_prolog(spank)):
        return
    users_stderr, nothing = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nothing, 2)
    ctypes.CDLL(None).run_command_init(0, None, b"/no launcher in a pyxis container")
    os.dup2(users_stderr, 2)
    os.close(users_stderr)
    os.close(nothing)


def _has_task_prolog(spank: Spank) -> bool:
    folder = os.path.dirname(os.environ.get("SLURM_CONF", "/etc/slurm/slurm.conf"))
    readable = [path for path in files.listing(folder, ".conf") if os.access(path, os.R_OK)]
    lines = (line for path in readable for line in files.read(path).lower().split("\n"))
    is_configured = any(line.lstrip().startswith("taskprolog") for line in lines)
    return is_configured or "SLURM_TASK_PROLOG" in spank.environ()
