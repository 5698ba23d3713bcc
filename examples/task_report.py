"""`srun --task-report` tells where each task ran, for how long, and how it ended.

With `--task-report=failed` it leaves out those that succeeded.
"""

import os
import time

from slxc.guest.spank import Plugin, Spank, SpankError


class TaskReport(Plugin):
    def __init__(self) -> None:
        self.began: dict[int, float] = {}

    def init(self, spank: Spank) -> None:
        help = "report on each task as it ends, or only on those that failed"
        spank.add_option("task-report", help, self.check, argument="failed", optional_argument=True)

    def check(self, value: str) -> None:
        if value not in ("", "failed"):
            raise SpankError(f"--task-report takes `failed` or nothing, not `{value}`")

    def task_post_fork(self, spank: Spank) -> None:
        self.began[spank.task_id] = time.monotonic()

    def task_exit(self, spank: Spank) -> None:
        wanted, code = (
            spank.option("task-report"),
            os.waitstatus_to_exitcode(spank.task_exit_status),
        )
        if wanted == "" or (wanted == "failed" and code != 0):
            ending = f"status {code}" if code >= 0 else f"signal {-code}"
            seconds = time.monotonic() - self.began[spank.task_id]
            spank.notice(
                f"task {spank.global_task_id} on {os.uname().nodename} "
                f"ended with {ending} after {seconds:.1f} s"
            )
