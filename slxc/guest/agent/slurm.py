"""Requests about Slurm."""

import os
import time

from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import names_in, read, remove, run


def queue(fields: list[str]) -> list[list[str]]:
    """Those of squeue's fields for each job."""
    run(script("node-states"))  # which fails at once where squeue would keep trying
    layout = ",".join(f"{each}:|" for each in fields)
    lines = run("squeue", "--all", "--noheader", f"--Format={layout}").splitlines()
    return [[word.strip() for word in line.split("|")[: len(fields)]] for line in lines]


def reconfigure(fingerprint: str) -> None:
    """The fingerprint is there while slurmctld has yet to read its new files."""
    run("scontrol", "reconfigure")
    remove(f"{LAYOUT['fingerprints']}/{fingerprint}")


def await_ending_steps() -> None:
    """For a moment, until no slurmstepd is left that has no task."""
    deadline = time.monotonic() + 2
    while time.monotonic() < deadline:
        rows = [line.split() for line in run("ps", "-eo", "pid=,ppid=,stat=,args=").splitlines()]
        parents = {row[1] for row in rows if "slxc.guest.crashes" not in " ".join(row)}
        steps = {row[0] for row in rows if row[3] == "slurmstepd:" and not row[2].startswith("Z")}
        if steps <= parents:
            return
        time.sleep(0.02)


def calls(since: float, most: int) -> list[dict[str, object]]:
    """The latest of those that slxc/guest/commands has recorded."""
    import marshal

    found = []
    for name in names_in(LAYOUT["calls"])[-most:]:
        try:
            if not name.endswith(".new") and float(name.partition("-")[0]) >= since:
                call = marshal.loads(os.fsencode(read(f"{LAYOUT['calls']}/{name}")))
                found.append({key: _as_text(value) for key, value in call.items()})
        except (ValueError, EOFError):  # any user may write there
            continue
    return found


def _as_text(value: object) -> object:
    return value.decode(errors="replace") if isinstance(value, bytes) else value
