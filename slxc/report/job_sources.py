"""Three accounts of a cluster's jobs, none of which is whole."""

import re
import secrets
from collections.abc import Iterable, Iterator

from slxc.connection import NodeConnection
from slxc.errors import SlxcError
from slxc.report.contents import Line, Run
from slxc.report.times import split_time
from slxc.spec import hostlist

_TIMEOUT = 15
# Slurm writes a name as it is, with its blanks, equals signs and line breaks.
_BETWEEN_RECORDS = re.compile(r"(?<=\d \n)(?=JobId=\d+ UserId=)")
_RECORD = re.compile(
    r"JobId=(?P<job>\d+) UserId=(?P<user>\S*)\(\d+\) GroupId=\S+ Name=(?P<name>.*) "
    r"JobState=(?P<state>\w+) Partition=(?P<partition>\S*) TimeLimit=\S+ "
    r"StartTime=(?P<start>\S+) EndTime=(?P<end>\S+) NodeList=(?P<nodes>\S*) "
    r"NodeCnt=(?P<count>\d+) ProcCnt=(?P<cpus>\d+) .* ExitCode=(?P<status>\d+):(?P<signal>\d+)\b",
    re.DOTALL,
)
_SUBMISSION = re.compile(r".* Account=(?P<account>.*) QOS=.* SubmitTime=(?P<time>\S+)", re.DOTALL)
# An array's task is 3_1(7), and a part of a heterogeneous job 8+1(9). The last is its own id.
_JOB = r"JobId=(?:\d+[_+]\d+\()?(?P<job>\d+)\)?"
_START = re.compile(
    rf"sched\S*: (?:\S+ |\S+ Started ){_JOB} (?:NodeList=|in \S+ on )(?P<nodes>\S+)"
)
_ENDS = {
    re.compile(rf"_job_complete: {_JOB} WEXITSTATUS 0"): "COMPLETED",
    re.compile(rf"_job_complete: {_JOB} OOM"): "OUT_OF_MEMORY",
    re.compile(rf"_job_complete: {_JOB} (?:WEXITSTATUS|WTERMSIG)"): "FAILED",
    re.compile(
        rf"(?:Killing|requeue job) {_JOB} (?:on failed|due to failure of) node"
    ): "NODE_FAIL",
    re.compile(rf"Time limit exhausted for {_JOB}"): "TIMEOUT",
    re.compile(rf"Requeuing {_JOB}"): "REQUEUED",
    re.compile(rf"(?:_job_complete:|.*REQUEST_KILL_JOB) {_JOB} (?:cancelled|uid)"): "CANCELLED",
}


def logged_runs(lines: Iterable[Line]) -> list[Run]:
    """From slurmctld's log, which has milliseconds and no names."""
    runs, latest = [], {}
    for line in lines:
        if "JobId=" not in line.text or line.time is None:
            continue
        if (found := _START.match(line.text)) and (nodes := _names(found["nodes"])):
            latest[found["job"]] = Run(int(found["job"]), "RUNNING", nodes, line.time)
            runs.append(latest[found["job"]])
        for pattern, state in _ENDS.items():
            if found := pattern.match(line.text):
                # What looks like a cancellation may have been a signal that the job outlived.
                run = latest.get(found["job"])
                if run and (run.end is None or (run.state, state) == ("CANCELLED", "COMPLETED")):
                    run.state, run.end = state, line.time
                break
    return runs


def recorded_runs(text: str, now: float) -> Iterator[Run]:
    """From the file of jobcomp/filetxt, which has each run that ended."""
    for found in filter(None, map(_RECORD.match, _BETWEEN_RECORDS.split(text))):
        is_requeued = found["state"] == "PENDING"
        if is_requeued and found["count"] == "0":  # it had ended, and has a record already
            continue
        nodes = _names(found["nodes"])
        status, signal = int(found["status"]), int(found["signal"])
        remark = f"signal {signal}" if signal else f"exit status {status}"
        submission = _SUBMISSION.match(found[0])
        yield Run(
            int(found["job"]),
            "REQUEUED" if is_requeued else found["state"],
            nodes,
            split_time(found["start"], now)[0] if nodes else None,
            split_time(found["end"], now)[0],
            found["name"],
            found["user"],
            found["partition"],
            remark if found["state"] == "FAILED" else "",
            account=submission["account"] if submission else "",
            cpus=int(found["cpus"]),
            submitted=split_time(submission["time"], now)[0] if submission else None,
        )


def queued_runs(controller: NodeConnection) -> list[Run]:
    """From slurmctld itself, which forgets a job minutes after its end."""
    # squeue would keep trying for many seconds.
    if not controller.daemons.answers("slurmctld", _TIMEOUT):
        raise SlxcError("slurmctld is not running")
    mark = secrets.token_hex(8)  # which no name can hold
    fields = ["%A", "%T", "%N", "%S", "%e", "%j", "%u", "%P", "%r", "%a", "%C", "%V"]
    squeue = [
        "squeue",
        "--all",
        "--noheader",
        "--states=all",
        f"--format={mark.join(fields)}{mark}",
    ]
    answer = controller.ask(["env", "SLURM_TIME_FORMAT=%s", *squeue], timeout=_TIMEOUT).check()
    words = iter(answer.stdout.split(mark))
    runs = []
    for (
        job,
        state,
        names,
        start,
        end,
        name,
        user,
        partition,
        reason,
        account,
        cpus,
        submitted,
    ) in zip(*[words] * len(fields), strict=False):
        nodes = _names(names)
        run = Run(int(job), state, nodes, name=name, user=user, partition=partition)
        run.start = float(start) if nodes and start.isdecimal() else None
        # Until the job has ended, that is when its time will be up.
        if state not in ("PENDING", "CONFIGURING", "RUNNING", "SUSPENDED", "STOPPED"):
            run.end = float(end) if end.isdecimal() else None
        run.remark = "" if reason == "None" else reason
        run.account = "" if account == "(null)" else account
        run.cpus = int(cpus) if cpus.isdecimal() else 0
        run.submitted = float(submitted) if submitted.isdecimal() else None
        runs.append(run)
    return runs


def _names(nodes: str) -> tuple[str, ...]:
    try:
        return hostlist.expand(nodes)
    except ValueError:  # such as (null)
        return ()
