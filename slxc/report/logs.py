"""The daemons' logs as one list."""

from collections.abc import Sequence

from slxc.report.contents import Line
from slxc.report.times import split_time

MOST_LINES = 20_000
LONGEST_LINE = 1000


def lines_of(text: str, node: str, daemon: str, now: float) -> list[Line]:
    """A line that has no time, as in a traceback, takes that of the line before it."""
    lines, time = [], None
    for line in filter(str.strip, text.split("\n")):
        stated, rest = split_time(line, now)
        time = stated or time
        rest = rest.removeprefix(f"{node} ") if daemon == "syslog" else rest
        lines.append(Line(time, node, daemon, rest.rstrip()))
    return lines


def is_after(time: float | None, since: float | None) -> bool:
    """A time in whole seconds stands for any moment in that second."""
    return time is None or since is None or time >= (since if time % 1 else since // 1)


def merged(logs: Sequence[Sequence[Line]]) -> list[Line]:
    """By time, with untimed lines last. Past the limit, the longest logs lose their start."""
    kept: list[Line] = []
    for done, log in enumerate(sorted(logs, key=len)):
        share = (MOST_LINES - len(kept)) // (len(logs) - done)
        kept += log[max(0, len(log) - share) :]
    return sorted(kept, key=lambda line: line.time or float("inf"))


def shortened(text: str) -> str:
    extra = len(text) - LONGEST_LINE
    return f"{text[:LONGEST_LINE]}… ({extra:,} more characters)" if extra > 0 else text
