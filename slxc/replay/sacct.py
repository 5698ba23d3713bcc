"""Rows of `sacct --parsable2`."""

import re
from collections.abc import Callable
from datetime import UTC, datetime
from sys import intern

from slxc.errors import SlxcError
from slxc.replay.trace import PastJob, Unusable
from slxc.slurm.values import ABSENT, gpus_in, memory_in

COMMAND = (
    "sacct --allusers --allocations --parsable2 --starttime=now-1day "
    "--format=JobID,Submit,Start,Elapsed,Timelimit,AllocTRES,User,Account,Partition,QOS"
)
_NO_LIMIT = (*ABSENT, "UNLIMITED", "INFINITE", "Partition_Limit", "INVALID")
_MULTIPLES = {"": 1, "K": 1 << 10, "M": 1 << 20}
_SIZES = ("alloctres", "reqtres", "ncpus", "alloccpus", "reqcpus", "nnodes", "allocnodes")
Row = dict[str, str]


def reader_for(heading: str, file: str) -> Callable[[int, str], PastJob]:
    columns = [each.strip().lower() for each in heading.split("|")]
    has_run_time = {"elapsed", "elapsedraw"} & {*columns} or {"start", "end"} <= {*columns}
    needs = {
        "Submit": "submit" in columns,
        "Elapsed": has_run_time,
        "AllocTRES": any(each in columns for each in _SIZES),
    }
    if lacking := [name for name, is_there in needs.items() if not is_there]:
        raise SlxcError(
            f"the first line of {file} names no column {' or '.join(lacking)}",
            cure=f"Write the file with: {COMMAND}",
        )

    def read(line: int, text: str) -> PastJob:
        if len(cells := [each.strip() for each in text.split("|")]) != len(columns):
            raise Unusable("it has not as many columns as the heading, as when a name has a |")
        return _job(line, dict(zip(columns, cells, strict=True)))

    return read


def _job(line: int, row: Row) -> PastJob:
    if "." in row.get("jobid", row.get("jobidraw", "")) or row.get("user") == "":
        raise Unusable("it is a step of a job, and sacct --allocations leaves those out")
    was_cancelled = row.get("state", "").startswith("CANCELLED") and not _run_time(row)
    if row.get("start") in ABSENT or row.get("state") == "PENDING" or was_cancelled:
        raise Unusable("the job never started")
    tres = row.get("alloctres") or row.get("reqtres", "")
    counts = dict(each.partition("=")[::2] for each in tres.split(","))
    cpus = _count(counts.get("cpu", ""), *map(row.get, ("ncpus", "alloccpus", "reqcpus")))
    nodes = _count(counts.get("node", ""), *map(row.get, ("nnodes", "allocnodes", "reqnodes")))
    if not (cpus or nodes):
        raise Unusable("the job has no size")
    names = (intern(row.get(each, "")) for each in ("user", "account", "partition", "qos"))
    sizes = cpus, nodes, _memory(tres, row.get("reqmem", ""), cpus, nodes), gpus_in(tres)
    return PastJob(line, _moment(row["submit"]), _run_time(row), _limit(row), *sizes, *names)


def _count(*texts: str | None) -> int:
    """The first that is not 0. sacct shortens large ones, as in 1.50K."""
    for text in filter(None, texts):
        if not (found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?)([KM]?)(-\S+)?", text)):
            raise Unusable("a size is not a number")
        if count := round(float(found[1]) * _MULTIPLES[found[2]]):
            return count
    return 0


def _memory(tres: str, requested: str, cpus: int, nodes: int) -> int:
    """Before 21.08, ReqMem is for each CPU or for each node, as its last letter says."""
    try:
        times = {"c": cpus, "n": nodes}.get(requested[-1:], 1)
        return memory_in(tres) or memory_in(f"mem={requested}") * times
    except (ValueError, OverflowError):
        raise Unusable("a size is not a number") from None


def _moment(text: str) -> float:
    try:
        if re.fullmatch(r"[0-9]{1,11}", text):
            return float(text)
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise Unusable("a time is not in the standard format. Unset SLURM_TIME_FORMAT") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _run_time(row: Row) -> float:
    if "elapsedraw" in row:
        return _count(row["elapsedraw"])
    if "elapsed" in row:
        return _duration(row["elapsed"])
    if row["end"] in ABSENT:
        raise Unusable("the job had not ended, and there is no column Elapsed")
    return max(0, _moment(row["end"]) - _moment(row["start"]))


def _limit(row: Row) -> float:
    if (text := row.get("timelimitraw", row.get("timelimit", ""))) in _NO_LIMIT:
        return 0
    return _duration(text)


def _duration(text: str) -> float:
    """As --time: M, M:S, H:M:S, D-H, D-H:M or D-H:M:S."""
    if not (found := re.fullmatch(r"(?a)(?:(\d{1,5})-)?(\d{1,9}(?::\d\d?){0,2})(\.\d+)?", text)):
        raise Unusable("a duration is not in one of Slurm's formats")
    parts = [int(each) for each in found[2].split(":")]
    units = (3600, 60, 1) if found[1] or len(parts) == 3 else (60, 1)
    return int(found[1] or 0) * 86400 + sum(map(int.__mul__, parts, units))
