"""srun, salloc and sbatch as Python objects."""

from slxc.slurm.allocation import Allocation
from slxc.slurm.batch import BatchJob
from slxc.slurm.client import SlurmClient
from slxc.slurm.info import JobInfo, JobRecord, NodeInfo, StepInfo
from slxc.slurm.login import DEFAULT_TIMEOUT, DEFAULT_USER

__all__ = [
    "DEFAULT_TIMEOUT",
    "DEFAULT_USER",
    "Allocation",
    "BatchJob",
    "JobInfo",
    "JobRecord",
    "NodeInfo",
    "SlurmClient",
    "StepInfo",
]
