"""What batch jobs and allocations have in common."""

from collections.abc import Callable, Sequence

from slxc.errors import SlxcError
from slxc.result import Result
from slxc.slurm import queries
from slxc.slurm.info import JobInfo, StepInfo
from slxc.slurm.login import DEFAULT_TIMEOUT, Login
from slxc.waiting import NotYet, wait_for

_FINAL_STATES = {
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
}


class Job:
    def __init__(self, login: Login, id: int) -> None:
        self._login = login
        self.id = id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id} of {self._login.user}>"

    @property
    def state(self) -> str:
        """As squeue spells it: PENDING, RUNNING, COMPLETED and so on."""
        return self._states()[0]

    @property
    def info(self) -> JobInfo:
        """What Slurm says of it now. For an array, see `Cluster.jobs`."""
        for each in queries.jobs(self._ask):
            if each.id == self.id:
                return each
        raise SlxcError(f"Slurm has forgotten job {self.id}", cure="Ask sacct, or ask sooner.")

    @property
    def steps(self) -> list[StepInfo]:
        """Those that run now."""
        return [each for each in queries.steps(self._ask) if each.job_id == self.id]

    def wait_until_running(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        def runs() -> None:
            if (state := self.state) in _FINAL_STATES:
                raise SlxcError(f"job {self.id} is already {state}")
            if state != "RUNNING":
                raise NotYet(self._description())

        wait_for(f"job {self.id} to run", runs, timeout=timeout)

    def cancel(self) -> None:
        """Cancel the job, and wait until its nodes have run their epilogs."""
        self._login.run(["scancel", "--quiet", str(self.id)])
        self._wait_until_over(DEFAULT_TIMEOUT)

    def _wait_until_over(
        self, timeout: float, watch: Callable[[str], None] = lambda description: None
    ) -> None:
        def is_over() -> None:
            if not _FINAL_STATES.issuperset(self._states()):
                description = self._description()
                watch(description)
                raise NotYet(description)

        wait_for(f"job {self.id} to end", is_over, timeout=timeout)

    def _ask(self, command: Sequence[str]) -> Result:
        return self._login.start(command).finish(b"", DEFAULT_TIMEOUT, quiet=True)

    def _states(self) -> list[str]:
        """One for each task of a job array."""
        command = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={self.id}"]
        return self._login.run(command).stdout.split()

    def _description(self) -> str:
        return self._login.run(["scontrol", "show", "job", str(self.id)]).stdout
