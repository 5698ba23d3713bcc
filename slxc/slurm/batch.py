"""A job submitted with sbatch."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from textwrap import dedent

from slxc.result import Result
from slxc.slurm.job import Job
from slxc.slurm.login import DEFAULT_TIMEOUT, Login
from slxc.slurm.options import Option, long_options


class BatchJob(Job):
    def __init__(self, login: Login, script: str, options: Mapping[str, Option]) -> None:
        script = dedent(script).lstrip("\n")
        script = script if script.startswith("#!") else f"#!/bin/bash\n{script}"
        self._submission = login.run(["sbatch", "--parsable", *long_options(options)], script)
        super().__init__(login, int(self._submission.stdout.split(";")[0]))

    def wait(self, *, timeout: float = DEFAULT_TIMEOUT, check: bool = True) -> Result:
        """Wait for the end. As in Slurm, errors are in stdout unless `error=` named a file.

        A job that Slurm ended has the status of a shell's killed command, 128 plus the signal.
        An array has the highest status of its tasks, and the output of them all in their order.
        """
        tasks = [self._result(each) for each in self._wait_for_tasks(timeout)]
        result = replace(
            max(tasks, key=lambda task: task.returncode),
            stdout_bytes=b"".join(task.stdout_bytes for task in tasks),
            stderr_bytes=b"".join(task.stderr_bytes for task in tasks),
        )
        return result.check() if check else result

    def _wait_for_tasks(self, timeout: float) -> list[str]:
        """Each task's last description, gathered on the way since Slurm forgets old ones."""
        tasks: dict[str, str] = {}

        def gather(description: str) -> None:
            for task in re.split(r"\n\n(?=JobId=)", description):
                tasks[task.partition(" ")[0]] = task

        self._wait_until_over(timeout, gather)
        gather(self._description())
        return sorted(
            tasks.values(), key=lambda task: int(_field(task, "ArrayTaskId", r"\d+") or 0)
        )

    def _result(self, description: str) -> Result:
        field = partial(_field, description)
        status, signal = map(int, field("ExitCode").split(":"))
        stdout, stderr = field("StdOut", ".*"), field("StdErr", ".*")
        return Result(
            self._submission.command,
            field("BatchHost") or self._submission.node,
            self._login.user,
            status or (128 + signal if signal else int(field("JobState") != "COMPLETED")),
            self._read(stdout),
            self._read(stderr) if stderr != stdout else b"",
        )

    def _read(self, path: str) -> bytes:
        """Empty if the job never started, or wrote to a place that only its node has."""
        return self._login.run(["cat", "--", path], check=False).stdout_bytes


def _field(description: str, name: str, value: str = r"\S*") -> str:
    found = re.search(rf"^\s*(?:.* )?{name}=({value})", description, re.MULTILINE)
    return found[1] if found else ""
