"""Asks scontrol for jobs, steps and nodes: in JSON from 23.11 on, and before that in text."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar

from slxc.result import Result
from slxc.slurm.info import JobInfo, NodeInfo, StepInfo

T = TypeVar("T")
Run = Callable[[Sequence[str]], Result]
Fields = dict[str, str]

# These follow a job's own state in JSON, and take its place in text.
_OVERRIDING_FLAGS = ("COMPLETING", "CONFIGURING")
_ABSENT = ("", "(null)", "None", "N/A")


def jobs(run: Run) -> list[JobInfo]:
    return sorted(_ask(run, "jobs", _job_of_json, _job_of_text), key=lambda job: job.id)


def steps(run: Run) -> list[StepInfo]:
    @cache
    def ids_of_tasks() -> dict[str, int]:
        return {f"{each.array_job_id}_{each.array_task_id}": each.id for each in jobs(run)}

    def of_text(step: Fields) -> StepInfo:
        """Text names the job of an array's task as ARRAY_TASK."""
        job, _, id = step["StepId"].partition(".")
        job_id = int(job) if job.isdecimal() else ids_of_tasks().get(job, int(job.split("_")[0]))
        nodes = _names(step["NodeList"])
        return StepInfo(job_id, id, step["Name"], step["State"], nodes, int(step["Tasks"]))

    return _ask(run, "steps", _step_of_json, of_text)


def nodes(run: Run) -> list[NodeInfo]:
    return _ask(run, "nodes", _node_of_json, _node_of_text)


def _ask(
    run: Run, kind: str, of_json: Callable[[Any], T], of_text: Callable[[Fields], T]
) -> list[T]:
    answer = run(["scontrol", "--all", "--json", "show", kind])
    if answer.ok or not re.search("unrecognized option|serializer|data_parser", answer.stderr):
        document = json.loads(answer.check().stdout)
        if not _is_of_23_02(document):
            return [of_json(each) for each in document[kind]]
    text = run(["scontrol", "--all", "show", kind]).check().stdout
    return [of_text(dict(_fields(each))) for each in text.split("\n\n") if "=" in each]


def _is_of_23_02(document: Any) -> bool:
    """Its states, exit codes and ids of steps have shapes that no later release kept."""
    return "Slurm" in document.get("meta", {})  # they write "slurm"


def _fields(record: str) -> Iterator[tuple[str, str]]:
    """Free text runs to the end of its line."""
    for line in reversed(record.splitlines()):
        plain, *free = re.split(r"(?:^\s*(?=Comment=|Reason=)| (?=JobName=))", line, maxsplit=1)
        for pair in [*plain.split(), *free]:
            key, _, value = pair.partition("=")
            yield key, "" if value in _ABSENT else value


def _number(value: Any) -> int | None:
    if isinstance(value, dict):
        return value["number"] if value["set"] and not value["infinite"] else None
    return int(value) if str(value).isdecimal() else None


def _names(hostlist: str) -> tuple[str, ...]:
    from slxc.spec.hostlist import expand  # slow to import, and no command needs it

    return expand(hostlist) if hostlist not in _ABSENT else ()


def _words(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split(",")))


def _job_of_json(job: Any) -> JobInfo:
    state, *flags = job["job_state"]
    signal = _number(job["exit_code"]["signal"]["id"])
    return JobInfo(
        job["job_id"],
        job["name"],
        job["user_name"],
        next((each for each in _OVERRIDING_FLAGS if each in flags), state),
        "" if job["state_reason"] in _ABSENT else job["state_reason"],
        job["partition"],
        job["account"],
        job["qos"],
        _names(job["nodes"]),
        _number(job["cpus"]) or 0,
        _number(job["time_limit"]),
        128 + signal if signal else _number(job["exit_code"]["return_code"]) or 0,
        _number(job["array_job_id"]) or None,
        _number(job["array_task_id"]),
        job["comment"],
    )


def _job_of_text(job: Fields) -> JobInfo:
    status, signal = map(int, job["ExitCode"].split(":"))
    limit = re.fullmatch(r"(?:(\d+)-)?(\d+):(\d+):\d+", job["TimeLimit"])
    days, hours, minutes = map(int, limit.groups("0")) if limit else (0, 0, 0)
    return JobInfo(
        int(job["JobId"]),
        job["JobName"],
        job["UserId"].partition("(")[0],
        job["JobState"],
        job["Reason"],
        job["Partition"],
        job["Account"],
        job["QOS"],
        _names(job["NodeList"]),
        int(job["NumCPUs"].partition("-")[0]),
        (days * 24 + hours) * 60 + minutes if limit else None,
        128 + signal if signal else status,
        _number(job.get("ArrayJobId")),
        _number(job.get("ArrayTaskId")),
        job.get("Comment", "").removesuffix(" "),  # which scontrol adds
    )


def _step_of_json(step: Any) -> StepInfo:
    job, _, id = step["id"].partition(".")
    state, nodes = step["state"][0], _names(step["nodes"])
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
