"""What batch jobs and allocations have in common."""

import re

from slxc.errors import SlxcError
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

    def _wait_until_over(self, timeout: float) -> list[str]:
        """Return each task's last description, gathered on the way since Slurm forgets old ones."""
        tasks: dict[str, str] = {}

        def is_over() -> None:
            over = _FINAL_STATES.issuperset(self._states())
            description = self._description()
            for task in re.split(r"\n\n(?=JobId=)", description):
                tasks[task.partition(" ")[0]] = task
            if not over:
                raise NotYet(description)

        wait_for(f"job {self.id} to end", is_over, timeout=timeout)
        return list(tasks.values())

    def _states(self) -> list[str]:
        """One for each task of a job array."""
        command = ["squeue", "--noheader", "--states=all", "--format=%T", f"--jobs={self.id}"]
        return self._login.run(command).stdout.split()

    def _description(self) -> str:
        return self._login.run(["scontrol", "show", "job", str(self.id)]).stdout
