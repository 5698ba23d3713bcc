"""`enroot list --fancy`."""

import os

from slxc.guest.enroot import files, programs
from slxc.guest.enroot.containers import Containers, lock_identity, running_containers
from slxc.guest.enroot.settings import Settings

_HEADER = ["NAME", "PID", "COMM", "STATE", "STARTED", "TIME", "MNTNS", "USERNS", "COMMAND"]


def fancy_listing(containers: Containers, settings: Settings) -> list[str]:
    names = [name for name in containers.names() if os.path.isdir(containers.path(name))]
    by_lock = {lock_identity(containers.path(name)): name for name in names}
    running = running_containers()

    rows: dict[str, dict[str, list[str]]] = {name: {} for name in names}
    for pid, columns in sorted(_processes(list(running), settings).items()):
        mount_namespace = columns[5]
        rows.setdefault(by_lock.get(running[pid], "<unknown>"), {}).setdefault(
            mount_namespace, columns
        )

    table = [_HEADER]
    for name, processes in sorted(rows.items()):
        for index, columns in enumerate(processes.values() or [[]]):
            table.append(["" if index else name, *columns])
    widths = [max(len(row[at]) for row in table if at < len(row)) for at in range(len(_HEADER))]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]


def _processes(pids: list[int], settings: Settings) -> dict[int, list[str]]:
    """Those that have not ended meanwhile."""
    if not pids:
        return {}
    fields = "pid=,stat=,stime=,etime=,mntns=,userns=,args="
    ps = ["ps", "-ww", "-o", fields, "-p", ",".join(map(str, pids))]
    found = {}
    for line in programs.capture(ps, settings.environ)[1].splitlines():
        pid, *columns = line.split(None, 6)
        try:
            name = " ".join(files.read(f"/proc/{pid}/comm").split())
        except ProcessLookupError:
            continue
        if name and len(columns) == 6 and columns[3].isdecimal():
            found[int(pid)] = [pid, name, *columns]
    return found
