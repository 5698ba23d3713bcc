"""Asks scontrol for jobs, steps and nodes: in JSON from 23.11 on, and before that in text."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

from slxc.result import Result
from slxc.slurm.info import JobInfo, NodeInfo, StepInfo
from slxc.slurm.states import FINAL
from slxc.slurm.values import ABSENT, filled_in, gpus_in, memory_in, names_in, shell_status

T = TypeVar("T")
Run = Callable[[Sequence[str]], Result]
Fields = dict[str, str]

# These follow a job's own state in JSON, and take its place in text.
_OVERRIDING_FLAGS = ("COMPLETING", "CONFIGURING")
_UNKNOWN_JOB = "Invalid job id"
_NO_VAL = 0xFFFFFFFE  # the task id of a job that is in no array
_FREE_TEXT = re.compile(r"^\s*(?=(?:Comment|Reason|WorkDir|StdOut|StdErr)=)| (?=JobName=)")


def jobs(run: Run, selector: str = "") -> list[JobInfo]:
    """All, or those of one id. Of an array's task, 7_2, it gives the whole array."""
    only = [selector.partition("_")[0]] if selector else []
    return sorted(_ask(run, "jobs", _job_of_json, _job_of_text, only), key=lambda job: job.id)


def steps(run: Run) -> list[StepInfo]:
    @cache
    def ids_of_tasks() -> dict[str, int]:
        return {f"{each.array_job_id}_{each.array_task_id}": each.id for each in jobs(run)}

    def of_text(step: Fields) -> StepInfo:
        """Text names the job of an array's task as ARRAY_TASK."""
        job, _, id = step["StepId"].partition(".")
        job_id = int(job) if job.isdecimal() else ids_of_tasks().get(job, int(job.split("_")[0]))
        nodes = names_in(step["NodeList"])
        return StepInfo(job_id, id, step["Name"], step["State"], nodes, int(step["Tasks"]))

    return _ask(run, "steps", _step_of_json, of_text)


def nodes(run: Run) -> list[NodeInfo]:
    return _ask(run, "nodes", _node_of_json, _node_of_text)


def _ask(
    run: Run,
    kind: str,
    of_json: Callable[[Any], T],
    of_text: Callable[[Fields], T],
    only: Sequence[str] = (),
) -> list[T]:
    answer = run(["scontrol", "--all", "--json", "show", kind, *only])
    if not answer.ok and _UNKNOWN_JOB in answer.stderr + answer.stdout:
        return []
    if answer.ok or not re.search("unrecognized option|serializer|data_parser", answer.stderr):
        document = json.loads(answer.check().stdout)
        if not _is_of_23_02(document):
            return [of_json(each) for each in document[kind]]
    answer = run(["scontrol", "--all", "show", kind, *only])
    text = "" if _UNKNOWN_JOB in answer.stderr else answer.check().stdout
    # A comment may hold blank lines too, so a record ends only where the next one's key follows.
    records = re.split(r"\n\n(?=(?:JobId|StepId|NodeName)=)", text)
    return [of_text(dict(_fields(each))) for each in records if "=" in each]


def _is_of_23_02(document: Any) -> bool:
    """Its states, exit codes and ids of steps have shapes that no later release kept."""
    return "Slurm" in document.get("meta", {})  # they write "slurm"


def _fields(record: str) -> Iterator[tuple[str, str]]:
    """A value runs to the next key, and free text to the end of its line."""
    for line in reversed(record.splitlines()):
        plain, *free = _FREE_TEXT.split(line, maxsplit=1)
        for pair in [*re.split(r"\s+(?=[^\s=]+=)", plain.strip()), *free]:
            key, _, value = pair.partition("=")
            yield key, "" if value in ABSENT else value


def _number(value: Any) -> int | None:
    if isinstance(value, dict):
        return value["number"] if value["set"] and not value["infinite"] else None
    return int(value) if str(value).isdecimal() else None


def _words(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(",")))


def _job_of_json(job: Any) -> JobInfo:
    state, *flags = job["job_state"]
    signal = _number(job["exit_code"]["signal"]["id"])
    tres = job["tres_alloc_str"] or job["tres_req_str"]
    nodes, tasks = _number(job["node_count"]), _number(job["tasks"])
    info = JobInfo(
        job["job_id"],
        job["name"],
        job["user_name"],
        next((each for each in _OVERRIDING_FLAGS if each in flags), state),
        "" if job["state_reason"] in ABSENT else job["state_reason"],
        job["partition"],
        job["account"],
        job["qos"],
        names_in(job["nodes"]),
        _number(job["cpus"]) or 0,
        _number(job["time_limit"]),
        128 + signal if signal else _number(job["exit_code"]["return_code"]) or 0,
        _number(job["array_job_id"]) or None,
        _number(job["array_task_id"]),
        job["comment"],
        memory_in(tres),
        _gpus(
            tres, job["tres_per_job"], (job["tres_per_node"], nodes), (job["tres_per_task"], tasks)
        ),
        job["restart_cnt"],
        job["dependency"],
        job["current_working_directory"],
        ended=datetime.fromtimestamp(_number(job["end_time"]) or 0, UTC)
        if state in FINAL
        else None,
    )
    if not job["batch_flag"]:
        return info
    return _with_paths(info, job["standard_output"], job["standard_error"])


def _gpus(tres: str, per_job: str, *per_each: tuple[str, int | None]) -> int:
    """Slurm counts them among a job's resources only if it has accounting."""
    shares = (gpus_in(request) * (count or 1) for request, count in per_each)
    return gpus_in(tres) or max(gpus_in(per_job), *shares)


def _with_paths(job: JobInfo, output: str, error: str) -> JobInfo:
    """Some releases print patterns as they were given, and nothing for the default."""
    task = job.array_task_id if job.array_job_id else _NO_VAL
    values: dict[str, object] = {
        "A": job.array_job_id or job.id,
        "a": task,
        "b": None if task is None else task % 10,
        "J": job.id,
        "j": job.id,
        "s": "batch",
        "N": next(iter(job.nodes), None),
        "u": job.user,
        "x": job.name,
        "n": 0,
        "t": 0,
    }
    output = output or ("slurm-%A_%a.out" if job.array_job_id else "slurm-%j.out")
    paths = [filled_in(each, job.folder, values) for each in (output, error or output)]
    return replace(job, output_path=paths[0], error_path=paths[1])


def _job_of_text(job: Fields) -> JobInfo:
    limit = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", job["TimeLimit"])
    days, hours, minutes = map(int, limit.groups("0")) if limit else (0, 0, 0)
    tres = job.get("AllocTRES") or job.get("ReqTRES") or job.get("TRES", "")
    per_node = job.get("TresPerNode", ""), _number(job["NumNodes"].partition("-")[0])
    per_task = job.get("TresPerTask", ""), _number(job["NumTasks"])
    info = JobInfo(
        int(job["JobId"]),
        job["JobName"],
        job["UserId"].partition("(")[0],
        job["JobState"],
        job["Reason"],
        job["Partition"],
        job["Account"],
        job["QOS"],
        names_in(job["NodeList"]),
        int(job["NumCPUs"].partition("-")[0]),
        (days * 24 + hours) * 60 + minutes if limit else None,
        shell_status(job["ExitCode"]),
        _number(job.get("ArrayJobId")),
        _number(job.get("ArrayTaskId")),
        job.get("Comment", "").removesuffix(" "),  # which scontrol adds
        memory_in(tres),
        _gpus(tres, job.get("TresPerJob", ""), per_node, per_task),
        int(job["Restarts"]),
        job["Dependency"],
        job.get("WorkDir", ""),
        # A node's time is UTC.
        ended=datetime.fromisoformat(f"{job['EndTime']}Z") if job["JobState"] in FINAL else None,
    )
    return _with_paths(info, job["StdOut"], job["StdErr"]) if "StdOut" in job else info


def _step_of_json(step: Any) -> StepInfo:
    job, _, id = step["id"].partition(".")
    state, nodes = step["state"][0], names_in(step["nodes"])
    return StepInfo(int(job), id, step["name"], state, nodes, step["number_tasks"])


def _node_of_json(node: Any) -> NodeInfo:
    state, *flags = node["state"]
    return NodeInfo(
        node["name"],
        state,
        frozenset(flags),
        node["reason"],
        node["cpus"],
        node["alloc_cpus"],
        node["real_memory"],
        tuple(node["features"]),
        node["gres"],
        tuple(node["partitions"]),
    )


def _node_of_text(node: Fields) -> NodeInfo:
    state, *flags = node["State"].split("+")
    return NodeInfo(
        node["NodeName"],
        state,
        frozenset(flags),
        re.sub(r" \[\S+@\S+\]$", "", node.get("Reason", "")),
        int(node["CPUTot"]),
        int(node["CPUAlloc"]),
        int(node["RealMemory"]),
        _words(node["AvailableFeatures"]),
        node["Gres"],
        _words(node.get("Partitions", "")),
    )
