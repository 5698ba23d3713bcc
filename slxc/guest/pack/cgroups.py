"""The cgroups of one node of a pack. Slurm itself names those of jobs after the node."""

import os
from contextlib import suppress

from slxc.guest.agent.packed import Node
from slxc.guest.agent.system import names_in, write

_ROOT = "/sys/fs/cgroup"


def enter_own(node: Node) -> None:
    """On cgroup v2, slurmd refuses to start in one that has processes of another node."""
    if not os.path.exists(f"{_ROOT}/cgroup.controllers"):
        return
    with suppress(FileNotFoundError):  # runit/slurmd would move each slurmd there
        os.rmdir(f"{_ROOT}/system.slice/slurmd.service")
    for folder in _of_version_2(node):
        os.makedirs(folder, exist_ok=True)
    write(f"{_of_version_2(node)[0]}/cgroup.procs", "0")


def remove(node: Node) -> None:
    of_version_1 = (f"{_ROOT}/{each}/slurm_{node.name}" for each in names_in(_ROOT))
    for top in (*_of_version_2(node), *of_version_1):
        for folder, _, _ in os.walk(top, topdown=False):
            with suppress(OSError):
                os.rmdir(folder)


def _of_version_2(node: Node) -> tuple[str, str]:
    """That of its init, whose parent slurmd takes for the root, and the one systemd would make."""
    return f"{_ROOT}/{node.name}_init.scope", f"{_ROOT}/system.slice/{node.name}_slurmstepd.scope"
