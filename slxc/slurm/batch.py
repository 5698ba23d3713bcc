"""A job submitted with sbatch."""

import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from textwrap import dedent

from slxc.errors import SlxcError, last_lines
from slxc.result import CommandError, Result
from slxc.slurm import queries, states
from slxc.slurm.info import JobInfo
from slxc.slurm.job import Job, forgotten, selected, summary_of
from slxc.slurm.login import DEFAULT_TIMEOUT, Access, Login, explained_by_crashes
from slxc.slurm.options import Option, long_options
from slxc.waiting import NotYet

# Seconds. No MinJobAge that leaves time to ask at all is much shorter.
_GATHER_EVERY = 1


class BatchJob(Job):
    def __init__(
        self, login: Login, id: int, selector: str = "", submission: Result | None = None
    ) -> None:
        super().__init__(login, id, selector)
        # Its first step may crash before sbatch has returned.
        self._submission, self._known_since = submission, time.time() - 1

    @property
    def output(self) -> str:
        """What it has written so far, and after that its errors if they have another file."""
        return "".join(output_of(self._login.access, each) for each in self._tasks())

    def wait_for_output(self, text: str, timeout: float = DEFAULT_TIMEOUT) -> str:
        """Gives `output` once it has that text. It fails at once if the job ends without."""
        output = ""

        def is_written() -> None:
            nonlocal output
            state, output = self.state, self.output
            if text not in output and state in states.FINAL:
                brief = f"job {self._selector} is already {state}, and has not written {text!r}"
                raise SlxcError(brief, details=last_lines(output))
            if text not in output:
                raise NotYet(last_lines(output))

        self._wait(f"write {text!r}", is_written, timeout)
        return output

    def wait(self, *, timeout: float = DEFAULT_TIMEOUT, check: bool = True) -> Result:
        """Wait for the end. As in Slurm, errors are in stdout unless `error=` named a file.

        A job that Slurm ended has the status of a shell's killed command, 128 plus the signal.
        An array has the highest status of its tasks, and the output of them all in their order.
        """
        tasks = self._wait_for_tasks(timeout)
        worst = max(tasks, key=_status_of)
        streams = [_streams_of(self._login.access, each) for each in tasks]
        result = Result(
            self._submission.command if self._submission else ("job", self._selector),
            next(iter(worst.nodes), self._submission.node if self._submission else ""),
            self._login.user,
            _status_of(worst),
            b"".join(output for output, _ in streams),
            b"".join(errors for _, errors in streams),
        )
        if check and not result.ok:
            state = states.of_whole([each.state for each in tasks])
            brief = f"job {self._selector} ended as {state}, with status {result.returncode}"
            with explained_by_crashes(self._login.access, self._known_since):
                raise CommandError(result, brief, summary_of(tasks) if len(tasks) > 1 else "")
        return result

    def _wait_for_tasks(self, timeout: float) -> list[JobInfo]:
        """Each as it was last seen. They are gathered on the way, since Slurm forgets old ones."""
        tasks: dict[int, JobInfo] = {}
        gathered = time.monotonic()

        def gather(*, now: bool = False) -> None:
            nonlocal gathered
            if now or time.monotonic() > gathered + _GATHER_EVERY:
                tasks.update((each.id, each) for each in self._tasks())
                gathered = time.monotonic()

        self._wait_until_over(timeout, gather)
        gather(now=True)
        return selected(list(tasks.values()), self._selector)


def submit(login: Login, script: str | os.PathLike[str], options: Mapping[str, Option]) -> BatchJob:
    if isinstance(script, str):
        text = dedent(script).lstrip("\n").encode(errors="surrogateescape")
    else:
        text = _read(Path(script))
    text = text if text.startswith(b"#!") else b"#!/bin/bash\n" + text
    # sbatch names a job after its script, unless the script itself has a name for it.
    if not (isinstance(script, str) or _names_itself(text)):
        options = {"job_name": Path(script).name, **options}
    submission = login.run(["sbatch", "--parsable", *long_options(options)], text)
    return BatchJob(login, int(submission.stdout.split(";")[0]), submission=submission)


def find(access: Access, selector: str) -> BatchJob:
    if not (tasks := selected(queries.jobs(access.ask, selector), selector)):
        raise forgotten(selector)
    id = tasks[0].id if "_" in selector else int(selector)
    return BatchJob(Login(access, tasks[0].user, {}), id, selector)


def output_of(access: Access, job: JobInfo) -> str:
    return b"".join(_streams_of(access, job)).decode(errors="replace")


def _streams_of(access: Access, job: JobInfo) -> tuple[bytes, bytes]:
    def read(path: str | None) -> bytes:
        return access.read(next(iter(job.nodes), ""), path, user=job.user) if path else b""

    return read(job.output_path), read(job.error_path if job.error_path != job.output_path else "")


def _status_of(task: JobInfo) -> int:
    return task.exit_code or int(task.state != "COMPLETED")


def _read(script: Path) -> bytes:
    try:
        return script.read_bytes()
    except OSError as error:
        raise SlxcError(
            f"cannot read {script}: {error.strerror}",
            cure="Give a path of the local machine, or the script's text.",
        ) from None


def _names_itself(script: bytes) -> bool:
    return bool(re.search(rb"(?m)^#SBATCH\b.*\s(-J|--job-name)", script))
