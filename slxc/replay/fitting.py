"""The call of sbatch that stands for a past job on this cluster."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from math import ceil

from slxc.replay.trace import PastJob, Tally

JOB_NAME = "slxc-replay"


@dataclass
class Fitting:
    speed: float
    size: float
    """The factor for the number of a job's nodes, or of its CPUs if that is not known."""
    users: Sequence[str]
    """Those of the cluster. The first three stand in for any other."""
    partitions: Collection[str]
    associations: Mapping[tuple[str, str], Collection[str]] | None
    """The QOS of each user in each account. None if there is no database."""
    changes: Tally = field(default_factory=Tally)
    _stand_ins: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._stand_ins = {each: each for each in self.users}

    def call_for(self, job: PastJob) -> tuple[str, list[str]]:
        """The user, and sbatch's options."""
        options: dict[str, object] = {"job-name": JOB_NAME, "output": "/dev/null"}
        options |= self._size_of(job)
        if job.limit:
            options["time"] = max(1, ceil(job.limit / self.speed / 60))
        user = self._stand_ins.setdefault(job.user, self.users[:3][len(self._stand_ins) % 3])
        if user != job.user:
            self.changes.add("the cluster lacks the user, so another submitted it", job.line)
        options |= self._charges_of(job, user)
        if known := [each for each in job.partition.split(",") if each in self.partitions]:
            options["partition"] = ",".join(known)
        elif job.partition:
            self.changes.add("the cluster lacks the partition, so it got the default", job.line)
        options["wrap"] = f"sleep {job.ran / self.speed:.3f}"
        return user, [f"--{name}={value}" for name, value in options.items() if value]

    def _charges_of(self, job: PastJob, user: str) -> dict[str, object]:
        if self.associations is None:  # an account is then only a label
            return {"account": job.account}
        if (allowed := self.associations.get((user, job.account.lower()))) is None:
            if job.account and user == job.user:
                self.changes.add("the user lacks the account, so it got the default", job.line)
            return {}
        if job.qos and job.qos.lower() not in allowed:
            self.changes.add("the user lacks the QOS, so it got the default", job.line)
            return {"account": job.account}
        return {"account": job.account, "qos": job.qos}

    def _size_of(self, job: PastJob) -> dict[str, object]:
        """Each of its nodes keeps its share of CPUs, memory and GPUs."""
        if not job.nodes:
            each = job.memory // job.cpus
            tasks = max(1, round(job.cpus * self.size))
            return {"ntasks": tasks, "mem-per-cpu": each, "gpus": ceil(job.gpus * self.size)}
        nodes = max(1, round(job.nodes * self.size))
        return {
            "nodes": nodes,
            "ntasks": job.cpus and max(nodes, round(job.cpus * nodes / job.nodes)),
            "mem": job.memory // job.nodes,
            "gpus-per-node": ceil(job.gpus / job.nodes),
        }
