"""What Slurm says of its jobs, steps and nodes at one moment."""

from dataclasses import dataclass, field
from datetime import datetime


@dataclass(frozen=True)
class JobInfo:
    id: int
    name: str
    user: str
    state: str
    """As squeue spells it: PENDING, RUNNING, COMPLETING and so on."""
    reason: str
    partition: str
    account: str
    qos: str
    nodes: tuple[str, ...]
    cpus: int
    time_limit: int | None
    """In minutes."""
    exit_code: int
    """As a shell has it: 128 plus the signal, for a job that one ended."""
    array_job_id: int | None
    array_task_id: int | None
    comment: str
    # These are not compared, so that a JobInfo which is written without them still equals one.
    memory: int = field(default=0, compare=False)
    """In MiB, on all its nodes together. Like `gpus`, it is what it asks for until it starts."""
    gpus: int = field(default=0, compare=False)
    restarts: int = field(default=0, compare=False)
    dependency: str = field(default="", compare=False)
    """What it still waits for, such as afterok:7(unfulfilled)."""
    folder: str = field(default="", compare=False)
    """Its working directory."""
    output_path: str | None = field(default=None, compare=False)
    """That of a batch job's standard output."""
    error_path: str | None = field(default=None, compare=False)
    ended: datetime | None = field(default=None, compare=False)


@dataclass(frozen=True)
class JobRecord:
    """What accounting has of one run of a job. A job that was requeued has several."""

    id: int
    name: str
    user: str
    state: str
    partition: str
    account: str
    qos: str
    nodes: tuple[str, ...]
    cpus: int
    memory: int
    """In MiB."""
    gpus: int
    exit_code: int
    array_job_id: int | None
    array_task_id: int | None
    folder: str
    submitted: datetime | None
    started: datetime | None
    ended: datetime | None


@dataclass(frozen=True)
class StepInfo:
    job_id: int
    id: str
    """A number, or batch, extern or interactive."""
    name: str
    state: str
    nodes: tuple[str, ...]
    tasks: int


@dataclass(frozen=True)
class NodeInfo:
    name: str
    state: str
    """IDLE, MIXED, ALLOCATED or DOWN."""
    flags: frozenset[str]
    """Such as DRAIN, COMPLETING and NOT_RESPONDING."""
    reason: str
    cpus: int
    allocated_cpus: int
    memory: int
    """In MiB."""
    features: tuple[str, ...]
    gres: str
    partitions: tuple[str, ...]
