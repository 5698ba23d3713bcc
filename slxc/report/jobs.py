"""Makes one list of runs from the three accounts of them."""

from collections import defaultdict
from collections.abc import Iterable

from slxc.report.contents import Run

MOST_RUNS = 5000
MOST_BARS = 20_000
"""A run has one on each of its nodes."""
# Slurm notes the whole second of an event, and logs the event a little later.
_LAG = 3


def merged(logged: Iterable[Run], recorded: Iterable[Run], queued: list[Run] | None) -> list[Run]:
    """In the order of their start. `queued` is None if slurmctld could not be asked."""
    jobs: defaultdict[int, list[Run]] = defaultdict(list)
    for run in recorded:
        jobs[run.job].append(run)
    for run in queued or ():
        if run.state == "PENDING" or not any(_is_same(run, each) for each in jobs[run.job]):
            jobs[run.job].append(run)
    unmatched = {job: list(runs) for job, runs in jobs.items()}
    for run in logged:
        candidates = unmatched.get(run.job, [])
        if known := next((each for each in candidates if _is_logged_as(each, run)), None):
            candidates.remove(known)
            _add_milliseconds(known, run)
            continue
        if run.end is None and queued is not None:
            run.state, run.end = "UNKNOWN", run.start
        if other := next(iter(jobs[run.job]), None):
            run.name, run.user, run.partition = other.name, other.user, other.partition
        jobs[run.job].append(run)
    runs = (run for runs in jobs.values() for run in runs)
    return sorted(runs, key=lambda run: (run.start or run.end or float("inf"), run.job))


def latest(runs: list[Run]) -> list[Run]:
    """As many as the limits allow. Jobs that wait are the first to go, and then the oldest."""
    kept: set[int] = set()
    bars = 0
    for place in sorted(range(len(runs)), key=lambda i: (runs[i].state == "PENDING", -i)):
        bars += len(runs[place].nodes)
        if len(kept) == MOST_RUNS or bars > MOST_BARS:
            break
        kept.add(place)
    return [run for place, run in enumerate(runs) if place in kept]


def _is_same(queued: Run, recorded: Run) -> bool:
    if queued.start is None:
        return queued.end == recorded.end
    return queued.start == recorded.start and queued.end is not None


def _is_logged_as(known: Run, logged: Run) -> bool:
    if known.start is None or logged.start is None:
        return False
    return 0 <= logged.start - known.start < _LAG


def _add_milliseconds(known: Run, logged: Run) -> None:
    known.start = logged.start
    if known.end is not None:
        is_same_end = logged.end is not None and 0 <= logged.end - known.end < _LAG
        known.end = logged.end if is_same_end else max(known.end, known.start or 0)
