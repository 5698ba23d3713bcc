"""Rows of the Standard Workload Format, in which -1 is a value that is not known."""

from math import isfinite
from sys import intern

from slxc.replay.trace import PastJob, Unusable

FIELDS = 18


def read(line: int, text: str) -> PastJob:
    try:
        values = [float(each) for each in text.split()]
    except ValueError:
        values = []
    if len(values) != FIELDS or not all(map(isfinite, values)):
        raise Unusable(f"it is not {FIELDS} numbers")
    _, submitted, _, ran, allocated, _, _, requested, limit, kilobytes, _, user, group = values[:13]
    if ran < 0 or submitted < 0:
        raise Unusable("the job never started, or its times are not known")
    if (cpus := int(allocated if allocated > 0 else requested)) < 1:
        raise Unusable("the job has no size")
    return PastJob(
        line,
        submitted,
        ran,
        limit=max(0, limit),
        cpus=cpus,
        nodes=0,
        memory=int(max(0, kilobytes) * cpus) >> 10,
        gpus=0,
        user=intern(f"user{user:.0f}") if user >= 0 else "",
        account=intern(f"group{group:.0f}") if group >= 0 else "",
        partition="",
        qos="",
    )
