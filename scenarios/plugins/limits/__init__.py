"""A job_submit plugin that is a package. A job's name chooses one of its bugs."""

import ctypes
import os
import time

from limits.rules import MOST_MINUTES
from slxc.guest.job_submit import Plugin, Refusal


class Limits(Plugin):
    def job_submit(self, job, submit_uid):
        if (job.time_limit or 0) > MOST_MINUTES:
            self.log(f"refused {job.time_limit} minutes to user {submit_uid}")
            raise Refusal(f"at most {MOST_MINUTES} minutes, please")
        if job.name == "describe":
            self.tell_user(f"{job!r} {job.environment['COLOUR']} {job.script!r}")
            job.comment, job.min_mem_per_cpu, job.nice, job.licenses = "seen", 20, 5, None
        elif job.name == "typo":
            job.time_limt = 1
        elif job.name == "wrong-type":
            job.time_limit = "1"
        elif job.name == "exit":
            os._exit(1)
        elif job.name == "null":
            ctypes.string_at(0)
        elif job.name == "endless":
            time.sleep(600)

    def job_modify(self, change, job, submit_uid):
        if change.comment == "more":
            change.comment = f"{job.comment} and more for {job.job_id}"
