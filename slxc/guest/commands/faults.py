"""Faults of a command. The real command fails by itself, so its message and status are Slurm's."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from itertools import takewhile
from typing import Any

from slxc.guest.enroot import linux

Environment = dict[bytes, bytes]
_CONFIGURATIONS = ("/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf")
_PORTS = {"SlurmctldPort": 6817, "AccountingStoragePort": 6819}
_START_JOBS = ("sbatch", "salloc", "srun")
# To squeue and sinfo, -h is --noheader.
_LOCAL_OPTIONS = {
    **dict.fromkeys(("sacctmgr", "salloc", "sbatch", "scontrol", "sdiag", "sreport"), ("-h",)),
    **dict.fromkeys(("sacct", "sstat"), ("-h", "-e")),
    "srun": ("-h", "--mpi=list"),
}
# What each prints before the text of an error that slurmctld has sent.
_PREFIXES = {
    "sbatch": "sbatch: error: Batch job submission failed: ",
    "srun": "srun: error: Unable to allocate resources: ",
    "salloc": "salloc: error: Job submit/allocate failed: ",
    "squeue": "slurm_load_jobs error: ",
    "sinfo": "slurm_load_partitions: ",
}


def suffer(listing: str, command: list[str], env: Environment) -> None:
    """Returns if the command is to run, in whatever network this process has by then."""
    name = os.path.basename(command[0])
    if _asks_no_daemon(name, command[1:]):
        return
    try:
        with open(listing, encoding="utf-8") as file:
            faults = json.load(file)
    except FileNotFoundError:  # it has just been undone
        return
    time.sleep(sum(each["seconds"] for each in faults if "seconds" in each and _hits(each)))
    fault = next((each for each in faults if "seconds" not in each and _hits(each)), None)
    if fault is None:
        return
    error = fault.get("error", "timeout")
    if fault["kind"] == "lose-reply":
        _run_unheard(command, env)
    if error not in ("unreachable", "timeout"):
        sys.exit(_PREFIXES.get(name, f"{name}: error: ") + error)
    try:
        _leave_the_network()
    except OSError as refusal:
        sys.exit(f"slxc: a fault of {name} needs a user namespace, and got none: {refusal}")
    if error == "timeout":
        _listen_in_silence()


def _asks_no_daemon(name: str, arguments: list[str]) -> bool:
    if name in _START_JOBS:  # later words may be those of the job's program
        arguments = list(takewhile(lambda each: each.startswith("-") and each != "--", arguments))
    local = {"-V", "--version", "--usage", *_LOCAL_OPTIONS.get(name, ())}
    if any(each in local or each.startswith("--help") for each in arguments):
        return True
    words = " ".join(each.lower() for each in arguments if not each.startswith("-"))
    return name == "scontrol" and bool(re.match(r"(help|version)$|show? host[nl]", words))


def _hits(fault: dict[str, Any]) -> bool:
    """Making a folder that all nodes share uses up one of its times."""
    for number in range(fault["times"] or 0):
        try:
            os.mkdir(f"{fault['folder']}/{number}")
        except FileExistsError:
            continue
        except FileNotFoundError:  # another node has undone it already
            return False
        return True
    return fault["times"] is None


def _run_unheard(command: list[str], env: Environment) -> None:
    if os.path.basename(command[0]) == "sbatch":
        command = [each for each in command if each not in ("--wait", "-W")]
    subprocess.run(command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    # The next run only has to get as far as its request, and this one has used the input up.
    os.write(script := os.memfd_create("script"), b"#!/bin/sh\n")
    os.lseek(script, 0, os.SEEK_SET)
    os.dup2(script, 0)


def _leave_the_network() -> None:
    """For one in which each address is this node's, and nothing listens."""
    uid, gid = os.getuid(), os.getgid()
    linux.unshare(linux.CLONE_NEWUSER | linux.CLONE_NEWNET)
    maps = {"setgroups": "deny", "uid_map": f"{uid} {uid} 1", "gid_map": f"{gid} {gid} 1"}
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "w", encoding="utf-8") as file:
            file.write(text)
    linux.share_capabilities()
    # Without an address of its own, it would look up no name.
    steps = b"link set lo up\naddress add 192.0.2.1 dev lo\nroute add local default dev lo\n"
    subprocess.run(["/bin/ip", "-batch", "-"], input=steps, check=True)
    linux.stop_sharing_capabilities()


def _listen_in_silence() -> None:
    """The command inherits the sockets, whose queues take its connections."""
    with open(next(filter(os.path.exists, _CONFIGURATIONS)), errors="replace") as file:
        conf = file.read()
    for key, usual in _PORTS.items():
        given = re.findall(rf"(?im)^\s*{key}\s*=\s*(\d+)-?(\d*)", conf)
        first, last = given[-1] if given else (usual, "")
        for port in range(int(first), int(last or first) + 1):
            os.set_inheritable(socket.create_server(("", port)).detach(), True)
