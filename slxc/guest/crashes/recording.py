"""Adds a crash to the node's log, which slxc/connection/crashes.py reads, and ends its job."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

from slxc.guest.crashes.symbols import backtrace

LOG = "/var/log/slxc-crashes"
_MOST_BYTES = 4 << 20


def main() -> None:
    """The process that crashed waits until the output is closed."""
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))  # such as a daemon's port
    program, (pid, number, is_fatal, is_main, *addresses) = sys.argv[1], map(int, sys.argv[2:])
    sys.stdin.buffer.seek(0)
    maps, title, finding, python = sys.stdin.buffer.read().decode(errors="replace").split("\0\1")
    step = re.match(r"slurmstepd: \[(\d+)\.(\w+)", title)
    finding = re.sub(r"(?s)^=+\n(==\d+==ERROR: )?|\nShadow bytes.*", "", finding)
    # That of AddressSanitizer has its own, with where the memory came from.
    frames = [] if "\n" in finding else backtrace(addresses, maps)
    crash = {
        "time": time.time(),
        "program": program,
        "pid": pid,
        "step": f"{step[1]}.{step[2]}" if step else None,
        "signal": signal.Signals(number).name if number else None,
        "finding": finding or None,
        "backtrace": frames,
        "python_stack": re.findall(r'(?m)^  (File "(?!<string>"|.*/slxc/guest/spank/).*)$', python),
    }
    _append(crash)
    os.close(1)
    if step and is_fatal and is_main:
        cause = f"died of {crash['signal']}" if number else "has a sanitizer's finding"
        places = re.findall(r"\w+ (?:at )?/\S+:\d+", "\n".join([*frames, finding]))
        notice = (
            f"slxc: slurmstepd of step {crash['step']} on {os.uname().nodename} {cause}"
            f"{f' in {places[0]}' if places else ''}. `slxc status` has the backtrace."
        )
        _end_srun(f"{step[1]}.{step[2]}", 128 + number if number else 1, notice)
        _end_job(step[1], notice)


def _append(crash: object) -> None:
    with open(LOG, "a+b", buffering=0) as log:
        if log.tell() > _MOST_BYTES:  # runit restarts a daemon that crashes every second
            log.seek(-_MOST_BYTES // 2, os.SEEK_END)
            newer = log.read().partition(b"\n")[2]
            log.truncate(0)
            log.write(newer)
        log.write(f"{json.dumps(crash)}\n".encode())


def _end_srun(step: str, status: int, notice: str) -> None:
    """srun.h is the other end. It listens only to root's ports."""
    shown = subprocess.run(["scontrol", "show", "step", step], capture_output=True).stdout
    if srun := re.search(rb"SrunHost:Pid=([\w.-]+):(\d+)", shown):
        with suppress(OSError), socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, True)
            sender.bind(("", 1023))
            news = bytes([status]) + f"srun: error: {notice}\n".encode()
            sender.sendto(news, (srun[1].decode(), 20000 + int(srun[2]) % 10000))


def _end_job(job: str, notice: str) -> None:
    """Slurm would wait for that step for ever, and keep its CPUs and its processes."""
    for pid in filter(str.isdecimal, os.listdir("/proc")):
        with suppress(OSError), open(f"/proc/{pid}/cgroup", encoding="utf-8") as cgroups:
            if os.stat(f"/proc/{pid}").st_uid and f"/job_{job}/" in cgroups.read():
                os.kill(int(pid), signal.SIGKILL)
    for command in (["scontrol", "notify", job, notice], ["scancel", job]):
        subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
