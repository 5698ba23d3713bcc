"""The nodes of a pack, as its container sees them. slxc/guest/pack starts them."""

import os
import signal
from contextlib import suppress

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import await_that, names_in, read, remove, run, write

DAEMON = "slurmds"
PROGRAM = f"{LAYOUT['programs']}/pack"


class Node:
    def __init__(self, name: str) -> None:
        self.name, self.folder = name, f"{LAYOUT['packed']}/{name}"

    def path(self, inside: str) -> str:
        """Of a file in the node's own /run."""
        return f"{self.folder}{inside}"

    @property
    def init(self) -> int:
        """The first process of its namespaces, or 0 while it is off."""
        pid, _, birth = read(f"{self.folder}/init").partition(" ")
        return int(pid) if pid and birth_of(pid) == birth else 0

    @property
    def state(self) -> str:
        if not self.init:
            return "stopped"
        return "frozen" if os.path.exists(f"{self.folder}/frozen") else "running"

    @property
    def slurmd(self) -> str:
        """runit's word for it: run, down or finish. Empty before runit has looked."""
        return read(self._of_runit("stat")).partition("\n")[0].partition(",")[0]

    @property
    def failure(self) -> str:
        return self.path(f"{LAYOUT['failures']}/slurmd")

    def tell_runit(self, letter: str) -> None:
        with suppress(OSError):  # it is off, and nobody reads
            control = os.open(self._of_runit("control"), os.O_WRONLY | os.O_NONBLOCK)
            os.write(control, letter.encode())
            os.close(control)

    def kill(self) -> None:
        """The kernel ends a namespace with its first process."""
        if init := self.init:
            os.kill(init, signal.SIGKILL)
            # On cgroup v1, a job that Slurm has suspended cannot die.
            for folder, _, _ in os.walk(f"/sys/fs/cgroup/freezer/slurm_{self.name}"):
                with suppress(OSError):
                    write(f"{folder}/freezer.state", "THAWED")
            await_that(lambda: not self.init, f"{self.name} is off")
        remove(f"{self.folder}/frozen")

    def freeze(self) -> None:
        if self.state == "running":
            # Those that were stopped before, as the anchor of a container is, have to stay so.
            stopped = [pid for pid in self._processes() if self._state_of(pid) == "T"]
            write(f"{self.folder}/frozen", " ".join(stopped))
            os.kill(self.init, signal.SIGSTOP)
            self._signal("STOP", ["-1"])

    def thaw(self) -> None:
        if self.state == "frozen":
            left = {"1", *read(f"{self.folder}/frozen").split()}
            self._signal("CONT", [pid for pid in self._processes() if pid not in left])
            os.kill(self.init, signal.SIGCONT)
            remove(f"{self.folder}/frozen")

    def _of_runit(self, name: str) -> str:
        return self.path(f"{LAYOUT['runtime']}/supervise.slurmd/{name}")

    def _processes(self) -> list[str]:
        return [each for each in names_in(f"/proc/{self.init}/root/proc") if each.isdecimal()]

    def _state_of(self, pid: str) -> str:
        return read(f"/proc/{self.init}/root/proc/{pid}/stat").rpartition(") ")[2][:1]

    def _signal(self, name: str, pids: list[str]) -> None:
        script = f'kill -s {name} -- "$@" 2>/dev/null; :'  # some may have ended
        run("nsenter", f"--target={self.init}", "--pid", "sh", "-c", script, "sh", *pids)


def birth_of(pid: str) -> str:
    """It tells a process from a later one with its id. Empty once the process has ended."""
    fields = read(f"/proc/{pid}/stat").rpartition(") ")[2].split()
    return fields[19] if fields and fields[0] != "Z" else ""


def nodes() -> list[Node]:
    """Those that have ever been started."""
    return [Node(name) for name in names_in(LAYOUT["packed"]) if not name.startswith(".")]


def states() -> dict[str, str]:
    """Of those that do not run."""
    return {node.name: state for node in nodes() if (state := node.state) != "running"}


def kill(names: list[str]) -> None:
    for name in names:
        Node(name).kill()


def freeze(names: list[str]) -> None:
    for name in names:
        Node(name).freeze()


def set_running(name: str, running: bool) -> None:
    (node := Node(name)).thaw()
    if running:
        run(PROGRAM, "boot", name)
    elif node.init:
        node.tell_runit("d")
        await_that(lambda: node.slurmd == "down", f"the slurmd of {name} has ended")
        node.kill()


def wake() -> None:
    """Has the pack's daemon start all that is off or stopped, once it gets SIGCONT."""
    os.makedirs(LAYOUT["packed"], exist_ok=True)
    write(LAYOUT["pack_wakes"], "")


def is_any_stopped() -> bool:
    return any(each.state != "running" or each.slurmd != "run" for each in nodes())


def failure() -> str:
    """The last words of one slurmd, since the others mostly fail alike."""
    said = (f"On {each.name}:\n{words}" for each in nodes() if (words := read(each.failure)))
    return next(said, "")


def slurmds() -> dict[str, str]:
    """By node, the id that each has in the container."""
    inits = {str(each.init): each for each in nodes() if each.state == "running"}
    found = {}
    for pid in filter(str.isdecimal, os.listdir("/proc") if inits else ()):
        name, _, rest = read(f"/proc/{pid}/stat").partition(" (")[2].rpartition(") ")
        if name.startswith("slurmd") and (node := inits.get(rest.split()[1])):
            found[node.name] = pid
    return found
