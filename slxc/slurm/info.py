"""What Slurm says of its jobs, steps and nodes at one moment."""

from dataclasses import dataclass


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
