"""The times that daemons write. Nodes keep UTC."""

import re
from datetime import UTC, datetime

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_CLOCK = r"[T ] *(?P<hour>\d\d?)(?P<rest>:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)?)"
_STAMPS = [
    re.compile(rf'(?:\[|time=")?{date}{_CLOCK}[\]"]? ?')
    for date in (
        r"(?P<year>\d{4})[-/](?P<month>\d\d)[-/](?P<day>\d\d)",
        rf"(?P<month>{'|'.join(_MONTHS)}) +(?P<day>\d\d?)",  # syslog
        r"(?P<month>\d\d)/(?P<day>\d\d)/(?P<year>\d\d)",  # HTCondor
    )
]


def split_time(line: str, now: float) -> tuple[float | None, str]:
    """The time that a line starts with, and the rest. Without a year, it is the latest one."""
    found = next(filter(None, (stamp.match(line) for stamp in _STAMPS)), None)
    if not found:
        return None, line
    month = _MONTHS.index(found["month"]) + 1 if found["month"] in _MONTHS else found["month"]
    this_year = datetime.fromtimestamp(now, UTC).year
    stated = found.groupdict().get("year")
    for year in [2000 + int(stated) % 100] if stated else [this_year, this_year - 1]:
        text = f"{year}-{month:0>2}-{found['day']:0>2}T{found['hour']:0>2}{found['rest']}"
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            continue
        seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        if stated or seconds < now + 86400:
            return seconds, line[found.end() :]
    return None, line
