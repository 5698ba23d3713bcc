"""Submits past jobs at their times, and waits for their end."""

import json
import re
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from itertools import pairwise

from slxc.connection import ClusterConnection
from slxc.connection.node_states import slurm_states
from slxc.progress import Progress
from slxc.replay.fitting import JOB_NAME, Fitting
from slxc.replay.trace import PastJob, Tally
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.waiting import wait_for

_STAND_INS = ("user1", "user2", "user3")
# In seconds. Jobs that wait so long on an idle cluster are held up by a limit.
_STUCK_AFTER = 35
_LONG_PAUSE = 60
_TOO_LARGE = "Requested node configuration|More processors|Node count spec|Memory spec"


@dataclass(frozen=True)
class Outcome:
    submitted: int
    refused: Tally
    changed: Tally
    lag: float
    """The most seconds by which a submission was late."""
    stuck: Counter[str]
    """Those that still wait, by Slurm's reason."""


def replay(
    cluster: ClusterConnection, jobs: list[PastJob], speed: float, size: float, progress: Progress
) -> Outcome:
    wait_for("slurmctld", lambda: slurm_states(cluster.answering_controller()), timeout=10)
    users = dict.fromkeys([*_STAND_INS, *cluster.record.numbers.users])
    partitions = _ask(cluster, "sinfo", "--all", "--noheader", "--format=%R").split()
    fitting = Fitting(speed, size, list(users), partitions, _associations(cluster))
    refused, lag = Tally(), 0.0
    span = (jobs[-1].submitted - jobs[0].submitted) / speed
    gap, last = max(
        ((b.submitted - a.submitted, a.line) for a, b in pairwise(jobs)), default=(0, 0)
    )
    if gap / speed > max(span / 2, _LONG_PAUSE):
        progress.warn(
            f"Nothing is submitted for {gap / speed:,.0f} s after the job of line {last:,}. "
            "sacct also lists jobs from long before its --starttime, which you may want to delete."
        )
    progress.step(f"Submitting {len(jobs):,} jobs over {span:,.0f} s")
    submitter, began = cluster.login.begin("replaying.submit"), time.monotonic()
    with closing(submitter.process):
        for done, job in enumerate(jobs, 1):
            early = began + (job.submitted - jobs[0].submitted) / speed - time.monotonic()
            time.sleep(max(0, early))
            lag = max(lag, -early)
            submitter.process.write(f"{json.dumps(fitting.call_for(job))}\n".encode())
            if said := json.loads(submitter.read_until(b"\n", None)):
                refused.add(_reason_in(said), job.line)
            progress.count(done, len(jobs))
        submitter.process.close_input()
    submitted = len(jobs) - refused.counts.total()
    return Outcome(
        submitted, refused, fitting.changes, lag, _await_end(cluster, submitted, progress)
    )


def _associations(cluster: ClusterConnection) -> dict[tuple[str, str], list[str]] | None:
    if not cluster.record.has_service("accounts"):
        return None
    listing = _ask(cluster, "sacctmgr", "-nP", "list", "associations", "format=user,account,qos")
    rows = (line.split("|") for line in listing.splitlines())
    return {(user, account): qos.split(",") for user, account, qos in rows}


def _reason_in(said: str) -> str:
    reason = said.strip().rpartition("\n")[2].rpartition("failed: ")[2]
    cure = ". The cluster is too small for it, so try --size" * bool(re.search(_TOO_LARGE, reason))
    return f"Slurm refused it: {reason}{cure}"


def _await_end(cluster: ClusterConnection, total: int, progress: Progress) -> Counter[str]:
    progress.step("Waiting for the jobs to end")
    busy, ended = time.monotonic(), None
    while True:
        listing = _ask(cluster, "squeue", "--all", "--noheader", "--format=%T %r %j")
        rows = [line.split(" ", 1) for line in listing.splitlines() if " " in line]
        ours = [rest.removesuffix(f" {JOB_NAME}") for _, rest in rows if rest.endswith(JOB_NAME)]
        if any(state != "PENDING" for state, _ in rows) or ended != total - len(ours):
            busy = time.monotonic()
        if ended != (ended := total - len(ours)):
            progress.count(max(0, ended), total)
        if not ours or time.monotonic() > busy + _STUCK_AFTER:
            return Counter(ours)
        time.sleep(1)


def _ask(cluster: ClusterConnection, *command: str) -> str:
    return cluster.login.ask(command, timeout=DEFAULT_TIMEOUT).check().stdout
