"""The notations in which Slurm's commands print values."""

import os
import re

ABSENT = ("", "(null)", "None", "N/A", "None assigned", "Unknown")
_MOST_DIGITS = 10
_MIB = {"K": 1 / 1024, "": 1, "M": 1, "G": 1 << 10, "T": 1 << 20, "P": 1 << 30}


def names_in(hostlist: str) -> tuple[str, ...]:
    from slxc.spec.hostlist import expand  # slow to import, and no command needs it

    return expand(hostlist) if hostlist not in ABSENT else ()


def shell_status(exit_code: str) -> int:
    """Of Slurm's STATUS:SIGNAL."""
    status, signal = map(int, exit_code.split(":"))
    return 128 + signal if signal else status


def memory_in(tres: str) -> int:
    """In MiB."""
    found = re.search(r"(?:^|,)mem=([\d.]+)([KMGTP]?)", tres)
    return round(float(found[1]) * _MIB[found[2]]) if found else 0


def gpus_in(tres: str) -> int:
    """A total may be followed by each model's count. Without accounting, a colon leads a count."""
    counts = re.findall(r"gres[/:]gpu(?::(?!\d+(?:,|$))([^=:,]+))?(?:[=:](\d+))?(?:,|$)", tres)
    totals = [int(count or 1) for model, count in counts if not model]
    return totals[0] if totals else sum(int(count or 1) for _, count in counts)


def filled_in(pattern: str, folder: str, values: dict[str, object]) -> str:
    """The path that a filename pattern stands for. `values` has one for each letter known."""

    def value_of(found: re.Match[str]) -> str:
        value = {"%": "%", **values}.get(found[2])
        if value is None:
            return found[0]
        width = min(int(found[1] or 0), _MOST_DIGITS)
        return str(value).zfill(width) if isinstance(value, int) else str(value)

    name = pattern.replace("\\", "") if "\\" in pattern else re.sub(r"%(\d*)(.)", value_of, pattern)
    return os.path.join(folder, name)
