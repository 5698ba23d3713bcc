"""Faults that lie between a launcher and Slurm. Each function can be repeated."""

import json
import os
import shutil
import subprocess
from typing import Any

from slxc.guest.agent import daemons
from slxc.guest.agent.installed import record_as_installed
from slxc.guest.agent.layout import LAYOUT, script
from slxc.guest.agent.system import Failure, attempt, await_that, names_in, read, remove, run, write

_HOLDER = "SELECT SLEEP(99999999) AS slxc_fault"


def set_for_commands(faults: list[dict[str, Any]], lifted: int | None) -> None:
    """`faults` are all that are in force."""
    folder, counts = LAYOUT["command_faults"], LAYOUT["fault_counts"]
    commands = {each["command"] for each in faults}
    for each in faults:
        _require("slurm-command")
        os.makedirs(each.setdefault("folder", f"{counts}/{each['id']}"), exist_ok=True)
        os.chmod(each["folder"], 0o1777)
    os.makedirs(folder, exist_ok=True)
    for command in commands:
        write(f"{folder}.new", json.dumps([each for each in faults if each["command"] == command]))
        os.rename(f"{folder}.new", f"{folder}/{command}")
        if not os.path.lexists(link := f"{LAYOUT['before_commands']}/{command}"):
            os.symlink(script("slurm-command"), link)
            record_as_installed([link])
    for command in set(names_in(folder)) - commands:
        remove(f"{folder}/{command}")
        link = f"{LAYOUT['before_commands']}/{command}"
        if os.path.islink(link) and link not in json.loads(read(LAYOUT["manifest"])):
            remove(link)
    if lifted is not None:
        shutil.rmtree(f"{counts}/{lifted}" if faults else counts, ignore_errors=True)


def pause(daemon: str, is_on: bool) -> None:
    run("sv", "pause" if is_on else "cont", daemons.service(daemon))
    pid = daemons.pid_of(daemon)
    if is_on and not pid:
        raise Failure(f"{daemon} is not running")
    await_that(lambda: ("\nState:\tT" in read(f"/proc/{pid}/status")) == is_on, f"{daemon} obeys")


def hold_accounting(is_on: bool) -> None:
    """With the lock that a backup takes, under which slurmdbd can read and has to wait to write."""

    def holders() -> list[str]:
        query = f"SELECT id FROM information_schema.processlist WHERE info = '{_HOLDER}'"
        return attempt("mariadb", "-sNe", query).stdout.split()

    if not is_on:
        for each in holders():
            attempt("mariadb", "-e", f"KILL {each}")
    elif not holders():
        command = ["mariadb", "--skip-reconnect", "-e", f"FLUSH TABLES WITH READ LOCK; {_HOLDER}"]
        streams: Any = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        subprocess.Popen(command, start_new_session=True, **streams)
        await_that(holders, "the database is locked")


def delay_files(id: int, folder: str, seconds: float, is_on: bool) -> None:
    own = f"{LAYOUT['delayed_files']}/{id}"
    if is_on and not os.path.exists(own):
        if not os.path.isdir(folder):
            raise Failure(f"it has no folder {folder}")
        os.makedirs(LAYOUT["delayed_files"], exist_ok=True)
        run(_require("delay-files"), os.path.realpath(folder), str(seconds), own)
    elif not is_on and os.path.exists(f"{own}/on"):
        remove(f"{own}/on")
        await_that(lambda: os.path.exists(f"{own}/off"), "the delayed files are written", 100)


def prepare_job_events() -> bool:
    """Gives whether slurmctld has to start again, to load what takes the requests."""
    if not os.path.exists(f"{LAYOUT['software']}/lib/job-events.so"):
        raise _outdated()
    os.makedirs(LAYOUT["job_events"], exist_ok=True)
    shutil.chown(LAYOUT["job_events"], "slurm")
    return "job-events.so" not in read(f"/proc/{daemons.pid_of('slurmctld')}/maps")


def send_job_event(request: str, job: int) -> None:
    path = f"{LAYOUT['job_events']}/{daemons.pid_of('slurmctld')}"
    write(new := f"{path}.{os.getpid()}", f"{request} {job}\n")
    await_that(lambda: attempt("ln", new, path).returncode == 0, "slurmctld takes a request")
    await_that(lambda: os.stat(new).st_nlink == 1, "slurmctld has acted")
    remove(new)


def _require(program: str) -> str:
    if not os.path.exists(path := f"{LAYOUT['programs']}/{program}"):
        raise _outdated()
    return path


def _outdated() -> Failure:
    return Failure("an earlier slxc made this node. Run `slxc up` to bring it up to date")
