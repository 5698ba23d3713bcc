"""What batch jobs and allocations have in common."""

import signal as signals
from collections.abc import Callable
from contextlib import suppress

from slxc.errors import SlxcError, suggest
from slxc.slurm import queries, states
from slxc.slurm.info import JobInfo, StepInfo
from slxc.slurm.login import DEFAULT_TIMEOUT, Login
from slxc.waiting import NotYet, TimedOut, wait_for


class Job:
    def __init__(self, login: Login, id: int, selector: str = "") -> None:
        """`selector` names it to Slurm's commands, if it is one task of an array."""
        self._login, self._selector = login, selector or str(id)
        self.id = id

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._selector} of {self._login.user}>"

    @property
    def state(self) -> str:
        """As squeue spells it. An array has that of its unfinished tasks, or else its worst."""
        return states.of_whole(self._states())

    @property
    def info(self) -> JobInfo:
        """What Slurm says of it now. For an array, see `Cluster.jobs`."""
        tasks = self._tasks()
        return next((each for each in tasks if each.id == self.id), tasks[0])

    @property
    def steps(self) -> list[StepInfo]:
        """Those that run now."""
        return [each for each in queries.steps(self._login.ask) if each.job_id == self.id]

    def wait_for(self, state: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        """It fails at once if the job ends in another state."""
        known = (*states.UNFINISHED, *states.FINAL)
        if (wanted := state.upper()) not in known:
            raise SlxcError(f"{state!r} is not a state of a job", cure=suggest(state, known))

        def is_reached() -> None:
            if (now := self.state) in states.FINAL and now != wanted:
                raise SlxcError(f"job {self._selector} is already {now}")
            if now != wanted:
                raise NotYet

        self._wait(f"be {wanted}", is_reached, timeout)

    def wait_until_running(self, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.wait_for("RUNNING", timeout)

    def cancel(self) -> None:
        """Cancel the job, and wait until its nodes have run their epilogs."""
        self._login.ask(["scancel", "--quiet", self._selector]).check()
        self._wait_until_over(DEFAULT_TIMEOUT)

    def signal(self, signal: int | str, *, batch: bool = False) -> None:
        """Signal all its processes, or with `batch` only its script's shell."""
        name = str(int(signal)) if isinstance(signal, int) else signal.upper().removeprefix("SIG")
        known = [each.name.removeprefix("SIG") for each in signals.Signals]
        if not (name.isdecimal() or name in known):
            raise SlxcError(f"{signal!r} is not a signal", cure=suggest(name, known))
        self._running_tasks("signal")
        whom = "--batch" if batch else "--full"
        self._login.ask(["scancel", whom, f"--signal={name}", self._selector]).check()

    def requeue(self, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        """As `scontrol requeue`. It returns once the job has left its nodes."""
        running = [each for each in self._tasks() if each.state == "RUNNING"]
        self._login.access.ask(["scontrol", "requeue", self._selector]).check()
        self._see_off(running, timeout)

    def preempt(self, *, timeout: float = DEFAULT_TIMEOUT) -> None:
        """Have slurmctld preempt it. It returns once the job has left its nodes.

        The job is requeued if it allows that, unless the cluster's PreemptMode is CANCEL.
        """
        running = self._running_tasks("preempt")
        self._tell_controller("preempt", running)
        self._see_off(running, timeout, is_due=True)

    def expire(self, *, grace: float = 3, timeout: float = DEFAULT_TIMEOUT) -> None:
        """Have it reach its time limit. It returns once the job has left its nodes.

        It gets the signal of its --signal first, and `grace` seconds to end or requeue itself.
        """
        running = self._running_tasks("expire")
        self._tell_controller("warn", running)
        with suppress(TimedOut):
            wait_for("the job to react", lambda: self._have_left(running), timeout=grace)
        for each in self._still_running(running):
            # Slurm looks at the end only of a job that has a limit.
            limits = ["TimeLimit=1"] * (each.time_limit is None)
            for setting in [*limits, "EndTime=now+2"]:
                self._login.access.ask(["scontrol", "update", f"JobId={_one(each)}", setting])
        self._see_off(running, timeout, is_due=True)

    def _tell_controller(self, request: str, tasks: list[JobInfo]) -> None:
        for each in tasks:
            self._login.access.tell_controller(request, each.id)

    def _see_off(self, runs: list[JobInfo], timeout: float, *, is_due: bool = False) -> None:
        """`is_due` says that they end at slurmctld's next look at time limits."""

        def have_left() -> None:
            if is_due and self._still_running(runs):
                self._login.access.tell_controller("check", 0)
            self._have_left(runs)

        self._wait("leave its nodes", have_left, timeout)

    def _have_left(self, runs: list[JobInfo]) -> None:
        if self._still_running(runs) or "COMPLETING" in self._states():
            raise NotYet

    def _still_running(self, runs: list[JobInfo]) -> list[JobInfo]:
        before = {(each.id, each.restarts, "RUNNING") for each in runs}
        return [each for each in self._tasks() if (each.id, each.restarts, each.state) in before]

    def _running_tasks(self, verb: str) -> list[JobInfo]:
        if running := [each for each in self._tasks() if each.state == "RUNNING"]:
            return running
        raise SlxcError(
            f"cannot {verb} job {self._selector}, which is {self.state}",
            cure='Call wait_for("RUNNING") first.',
        )

    def _wait_until_over(self, timeout: float, watch: Callable[[], None] = lambda: None) -> None:
        def is_over() -> None:
            if not states.are_final(self._states()):
                watch()
                raise NotYet

        self._wait("end", is_over, timeout)

    def _wait(self, what: str, probe: Callable[[], None], timeout: float) -> None:
        try:
            wait_for(f"job {self._selector} to {what}", probe, timeout=timeout)
        except TimedOut as error:
            error.details = error.details or summary_of(self._tasks())
            raise

    def _tasks(self) -> list[JobInfo]:
        """It alone, unless it is an array."""
        if found := selected(queries.jobs(self._login.ask, self._selector), self._selector):
            return found
        raise forgotten(self._selector)

    def _states(self) -> list[str]:
        command = [
            "squeue",
            "--noheader",
            "--states=all",
            "--format=%T",
            f"--jobs={self._selector}",
        ]
        answer = self._login.ask(command)
        if "Invalid job id" in answer.stderr or not answer.check().stdout:
            raise forgotten(self._selector)
        return answer.stdout.split()


def selected(jobs: list[JobInfo], selector: str) -> list[JobInfo]:
    """Tasks that have yet to start share one record, with their array's id."""
    array, _, task = selector.partition("_")
    found = [each for each in jobs if int(array) in (each.id, each.array_job_id)]
    if not task:
        return sorted(found, key=lambda each: (each.array_task_id is None, each.array_task_id))
    own = [each for each in found if each.array_task_id == int(task)]
    return own or [each for each in found if each.array_job_id and each.array_task_id is None]


def summary_of(tasks: list[JobInfo]) -> str:
    """A line for each of the first few, and for those that went wrong before the others."""
    lines = [
        f"job {_one(each)} ({each.name}) is {each.state}"
        + (f" on {','.join(each.nodes)}" if each.nodes else "")
        + (f": {each.reason}" if each.reason else "")
        for each in sorted(tasks, key=lambda each: each.state == "COMPLETED")
    ]
    return "\n".join(lines[:5] + [f"and {len(lines) - 5} more"] * (len(lines) > 5))


def forgotten(selector: str) -> SlxcError:
    return SlxcError(
        f"Slurm has forgotten job {selector}, or never had it",
        cure="Ask sooner, or with accounting ask `cluster.history()`.",
    )


def _one(task: JobInfo) -> str:
    """An array's last task has the id of the whole."""
    is_task = task.array_task_id is not None
    return f"{task.array_job_id}_{task.array_task_id}" if is_task else str(task.id)
