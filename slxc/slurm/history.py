"""Asks sacct for accounting's records."""

import re
from datetime import UTC, datetime

from slxc.slurm.info import JobRecord
from slxc.slurm.queries import Run
from slxc.slurm.values import gpus_in, memory_in, names_in, shell_status

_FIELDS = (
    *("JobIDRaw", "JobID", "JobName", "User", "State", "Partition", "Account", "QOS", "NodeList"),
    *("AllocTRES", "ReqTRES", "ExitCode", "WorkDir", "Submit", "Start", "End"),
)
# A job's name may hold any character that a person can type, a line's end too.
_SEPARATOR = "\x1f"


def records(run: Run) -> list[JobRecord]:
    """The oldest first."""
    options = ["--allusers", "--allocations", "--duplicates", "--noheader", "--parsable"]
    options += ["--starttime=1970-01-02", f"--delimiter={_SEPARATOR}"]
    command = ["env", "SLURM_TIME_FORMAT=%s", "sacct", *options, f"--format={','.join(_FIELDS)}"]
    words = run(command).check().stdout.split(_SEPARATOR)
    rows = zip(*[iter(words)] * len(_FIELDS), strict=False)
    found = [_record_of(dict(zip(_FIELDS, row, strict=True))) for row in rows]
    return sorted(found, key=lambda each: each.id)


def _record_of(row: dict[str, str]) -> JobRecord:
    tres = row["AllocTRES"] or row["ReqTRES"]
    cpus = re.search(r"\bcpu=(\d+)", tres)
    array = re.match(r"(\d+)_(\d+)?", row["JobID"])
    return JobRecord(
        int(row["JobIDRaw"]),
        row["JobName"],
        row["User"],
        row["State"].partition(" ")[0],  # CANCELLED by 1001
        row["Partition"],
        row["Account"],
        row["QOS"],
        names_in(row["NodeList"]),
        int(cpus[1]) if cpus else 0,
        memory_in(tres),
        gpus_in(tres),
        shell_status(row["ExitCode"]),
        int(array[1]) if array else None,
        int(array[2]) if array and array[2] else None,
        row["WorkDir"],
        _time(row["Submit"]),
        _time(row["Start"]),
        _time(row["End"]),
    )


def _time(text: str) -> datetime | None:
    return datetime.fromtimestamp(int(text), UTC) if text.isdecimal() else None
