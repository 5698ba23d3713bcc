"""The daemons that runit supervises."""

import os
import time

from slxc.guest.agent import packed
from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import attempt, names_in, read, remove, run, write

Probe = tuple[list[str], list[str]]
"""A command that succeeds once the daemon takes requests, and texts that it then prints."""
_SECONDS_TO_STOP = 10


def service(daemon: str) -> str:
    return f"{LAYOUT['services']}/{daemon}"


def is_supervised(daemon: str) -> bool:
    return os.path.exists(f"{service(daemon)}/supervise/stat")


def pid_of(daemon: str) -> str:
    return read(f"{service(daemon)}/supervise/pid").strip()


def processes_of(daemon: str) -> list[str]:
    """Those that do its work."""
    if daemon == packed.DAEMON:
        return list(packed.slurmds().values())
    return pid_of(daemon).split()


def instance(daemon: str) -> str:
    """It changes with a restart, and also when a reconfigure has the daemon execute itself.

    It has a line for each process.
    """
    return "\n".join(map(_instance_of, processes_of(daemon)))


def _instance_of(pid: str) -> str:
    fields = read(f"/proc/{pid}/stat").rpartition(")")[2].split()
    start_time, start_of_code = fields[19:20], fields[23:24]
    return " ".join([pid, *start_time, *start_of_code])


def restart(daemon: str) -> None:
    """It returns once the old process is gone."""
    if pid := pid_of(daemon):
        write(f"{service(daemon)}/supervise/control", "t")
        deadline = time.monotonic() + _SECONDS_TO_STOP
        while os.path.exists(f"/proc/{pid}"):
            if time.monotonic() > deadline:
                run("sv", "kill", service(daemon))
            time.sleep(0.005)
    forget_failure(daemon)


def failure_of(daemon: str) -> str:
    """Its last words, if it has crashed."""
    own = read(f"{LAYOUT['failures']}/{daemon}")
    return own or (packed.failure() if daemon == packed.DAEMON else "")


def forget_failure(daemon: str) -> None:
    remove(f"{LAYOUT['failures']}/{daemon}")
    for node in packed.nodes() if daemon == packed.DAEMON else ():
        remove(node.failure)


def stopped() -> list[str]:
    return [
        daemon
        for daemon in names_in(LAYOUT["services"])
        if read(f"{service(daemon)}/supervise/stat").split()[:1] != ["run"]
        or failure_of(daemon)
        or (daemon == packed.DAEMON and packed.is_any_stopped())
    ]


def failures() -> str:
    """The last words of those that have crashed."""
    return "".join(map(failure_of, names_in(LAYOUT["services"])))


def stop(daemons: list[str], patience: int) -> None:
    for daemon in filter(is_supervised, daemons):
        # force-stop fails when it had to kill, which is a stop all the same.
        if attempt("sv", "-w", str(patience), "force-stop", service(daemon)).returncode != 0:
            run("sv", "-w", "5", "stop", service(daemon))


def await_answers(probes: dict[str, Probe], start: bool, patience: float) -> dict[str, object]:
    """Gives those that do not answer yet. It returns early, so that the host's deadline holds."""
    deadline, pause = time.monotonic() + patience, 0.01
    waiting, to_start = list(probes), list(probes) if start else []
    while True:
        while to_start and is_supervised(to_start[0]):
            _start(to_start.pop(0))
        while waiting and not to_start and answers(probes[waiting[0]]):
            waiting.pop(0)
        if not waiting or (not to_start and failures()) or time.monotonic() >= deadline:
            return {"waiting": waiting, "are_started": not to_start, "failures": failures()}
        time.sleep(pause := min(pause * 1.5, 0.2))


def _start(daemon: str) -> None:
    forget_failure(daemon)
    if daemon == packed.DAEMON:
        packed.wake()
    # Not `sv up`, which sends nothing if the status says "up", as while a stop waits to be read.
    write(f"{service(daemon)}/supervise/control", "uc" if daemon == packed.DAEMON else "u")


def answers(probe: Probe) -> bool:
    command, texts = probe
    done = attempt(*command)
    return done.returncode == 0 and all(text in done.stdout for text in texts)
