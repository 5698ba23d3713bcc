"""A real multi-node Slurm cluster on one machine.

Names load on first use: the guest programs share this package and have none of the host's
libraries, and they start once for every job step.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from slxc.cluster import (
        Call,
        Cluster,
        Crash,
        Fault,
        Gpu,
        Mail,
        Node,
        Snapshot,
        attach,
        down,
        restore,
        up,
    )
    from slxc.errors import SlxcError
    from slxc.result import CommandError, Result
    from slxc.slurm import Allocation, BatchJob, JobInfo, JobRecord, NodeInfo, StepInfo
    from slxc.spec import ClusterSpec, load_spec

    __version__: str

__all__ = [
    "Allocation",
    "BatchJob",
    "Call",
    "Cluster",
    "ClusterSpec",
    "CommandError",
    "Crash",
    "Fault",
    "Gpu",
    "JobInfo",
    "JobRecord",
    "Mail",
    "Node",
    "NodeInfo",
    "Result",
    "SlxcError",
    "Snapshot",
    "StepInfo",
    "attach",
    "down",
    "load_spec",
    "restore",
    "up",
]

_HOMES = ("errors", "result", "spec", "slurm", "cluster")


def __getattr__(name: str) -> object:
    if name == "__version__":
        from importlib.metadata import version

        return version("slxc")
    if name in __all__:
        from importlib import import_module

        for home in _HOMES:
            if found := getattr(import_module(f"slxc.{home}"), name, None):
                return found
    raise AttributeError(f"module 'slxc' has no attribute {name!r}")
