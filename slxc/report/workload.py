"""How busy a cluster was, and how long its jobs waited. It counts all runs, however many."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import accumulate
from statistics import fmean, median

from pydantic import BaseModel, ConfigDict, Field

from slxc.report.contents import Run

LEAST_JOBS = 10
_INTERVALS, _MOST_GROUPS = 240, 20


class _Stored(BaseModel):
    """A page holds these, for `slxc report --compare`."""

    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class Waits(_Stored):
    """In seconds, of the runs that started."""

    jobs: int
    median: float
    mean: float
    longest: float


class Workload(_Stored):
    format: int = Field(default=1, le=1)
    seconds: float = Field(gt=0)
    """From the first submission to the last end."""
    cpus: int = Field(gt=0)
    allocated: list[float] = Field(min_length=1)
    """The mean number of CPUs in each of equal intervals."""
    waiting: list[float] = Field(min_length=1)
    waits: dict[str, dict[str, Waits]]
    """By the kind of group, and the group."""

    @property
    def utilisation(self) -> float:
        return fmean(self.allocated) / self.cpus


def workload_of(runs: Sequence[Run], cpus: int, now: float) -> Workload | None:
    """None if there are too few jobs for it to say anything."""
    known = [(run, run.submitted) for run in runs if run.submitted is not None]
    if len(known) < LEAST_JOBS or not cpus:
        return None
    first = min(submitted for _, submitted in known)
    seconds = max(1, max(run.end or now for run, _ in known) - first)

    def means(spans: Iterable[tuple[float, float, int]]) -> list[float]:
        scale = _INTERVALS / seconds
        return _means(((a - first) * scale, (b - first) * scale, n) for a, b, n in spans)

    started = [(run, max(0, run.start - at)) for run, at in known if run.start is not None]
    return Workload(
        seconds=seconds,
        cpus=cpus,
        allocated=means((r.start, r.end or now, r.cpus) for r, _ in known if r.start is not None),
        waiting=means((at, run.start or run.end or now, 1) for run, at in known),
        waits={
            "All": _waits(started, lambda _: "All jobs"),
            "Partition": _waits(started, lambda run: run.partition),
            "Account": _waits(started, lambda run: run.account or "None"),
            "Size": _waits(sorted(started, key=lambda each: each[0].cpus), _size_of),
        },
    )


def _means(spans: Iterable[tuple[float, float, int]]) -> list[float]:
    """Each span has its start and its end, as numbers of intervals, and a height."""
    steps, parts = [0.0] * (_INTERVALS + 2), [0.0] * (_INTERVALS + 1)
    for start, end, height in spans:
        for edge, sign in [(start, height), (end, -height)] if end > start else ():
            whole, part = divmod(min(max(edge, 0), _INTERVALS), 1)
            parts[int(whole)] += sign * (1 - part)
            steps[int(whole) + 1] += sign
    sums = zip(accumulate(steps), parts[:_INTERVALS], strict=False)
    return [max(0.0, round(level + part, 3)) for level, part in sums]


def _waits(started: list[tuple[Run, float]], group_of: Callable[[Run], str]) -> dict[str, Waits]:
    groups = defaultdict(list)
    for run, wait in started:
        groups[group_of(run)].append(wait)
    largest = set(sorted(groups, key=lambda name: -len(groups[name]))[:_MOST_GROUPS])
    return {
        name: Waits(jobs=len(waits), median=median(waits), mean=fmean(waits), longest=max(waits))
        for name, waits in groups.items()
        if name in largest
    }


def _size_of(run: Run) -> str:
    most = 1
    while most < run.cpus:
        most *= 4
    return f"{most // 4 + 1} to {most} CPUs" if most > 1 else "1 CPU"
