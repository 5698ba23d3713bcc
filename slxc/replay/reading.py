"""Reads a file of past jobs, one line at a time."""

from itertools import chain
from operator import attrgetter
from pathlib import Path

from slxc.errors import SlxcError
from slxc.replay import sacct, swf
from slxc.replay.trace import Tally, Trace, Unusable

MOST_JOBS = 1_000_000
# Comments of the Standard Workload Format, and what a copy from a terminal has besides.
_REMARKS = (";", "sacct:", "$ ")


def read_trace(path: Path) -> Trace:
    trace = Trace([], Tally())
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        numbered = ((number, text.strip()) for number, text in enumerate(file, 1))
        rows = (
            (number, text) for number, text in numbered if text and not text.startswith(_REMARKS)
        )
        first = next(rows, (0, ""))
        if "\0" in first[1]:
            cure = "Unpack it if it is compressed, or save it as UTF-8 if it is in UTF-16."
            raise SlxcError(f"{path} is not plain text", cure=cure)
        if "|" in first[1]:
            read, rest = (
                sacct.reader_for(first[1], str(path)),
                (e for e in rows if e[1] != first[1]),
            )
        elif len(first[1].split()) == swf.FIELDS:
            read, rest = swf.read, (each for each in chain([first], rows))
        else:
            raise SlxcError(
                f"{path} is neither the output of sacct nor in the Standard Workload Format",
                cure=f"Unpack it if it is compressed, or write it with: {sacct.COMMAND}",
            )
        for line, text in rest:
            try:
                trace.jobs.append(read(line, text))
            except Unusable as reason:
                trace.left_out.add(str(reason), line)
            if len(trace.jobs) > MOST_JOBS:
                brief = f"{path} has more than the limit of {MOST_JOBS:,} jobs"
                raise SlxcError(brief, cure="Take a shorter time.")
    if not trace.jobs:
        details = "\n".join(trace.left_out.lines())
        raise SlxcError(f"{path} has no job that can be replayed", details=details)
    trace.jobs.sort(key=attrgetter("submitted"))
    return trace
