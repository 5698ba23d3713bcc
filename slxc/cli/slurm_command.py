"""What `slxc env` puts on the path: runs one of Slurm's commands on ctl, as if it ran here."""

import os
import secrets
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from slxc.cli.terminal import run_attached
from slxc.cluster import Cluster, attach
from slxc.cluster.access import folder_of
from slxc.cluster.record import host_of
from slxc.errors import SlxcError
from slxc.slurm import DEFAULT_USER

_NODES_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
# These describe the host, or the login that the node makes anew.
_OF_THE_HOST = (
    *("SLURM_CONF", "SLURM_CONF_SERVER", "XDG_RUNTIME_DIR", "LD_PRELOAD"),
    *("SHELL", "USER", "LOGNAME", "PWD", "OLDPWD"),
)
_START_JOBS = ("srun", "sbatch", "salloc")


class Session:
    """The host's user and working directory, as far as the cluster has them."""

    def __init__(self, cluster: Cluster) -> None:
        self.name, self.controller = cluster.name, cluster.controller
        user, self._shared = host_of(cluster._state())
        self.user, self.is_host = user or DEFAULT_USER, user is not None

    def is_shared(self, path: str) -> bool:
        return any(Path(path).resolve().is_relative_to(each) for each in self._shared)

    def environment(self) -> dict[str, str]:
        env = {
            name: value
            for name, value in os.environ.items()
            if name not in _OF_THE_HOST
            and not name.startswith("-")
            and (name not in ("HOME", "TMPDIR") or self.is_shared(value))
        }
        ours = str(folder_of(self.name) / "bin")
        theirs = (each for each in env.get("PATH", "").split(":") if each and each != ours)
        path = [*(each for each in theirs if each not in _NODES_PATH), *_NODES_PATH]
        return env | {"PATH": ":".join(path)}


def run(name: str, command: str, arguments: list[str]) -> int:
    session = Session(attach(name))
    workdir = os.getcwd() if session.is_shared(".") else None
    if workdir is None and session.is_host and command in _START_JOBS:
        print(f"slxc: nodes do not have {os.getcwd()}, so the job starts at home", file=sys.stderr)
    script = _script_among(arguments) if command == "sbatch" else None
    wants_terminal = command == "salloc" or any(each.startswith("--pty") for each in arguments)
    with _with_script(session, arguments, script) as words:
        return run_attached(
            session.controller,
            [command, *words],
            user=session.user,
            workdir=workdir,
            env=session.environment(),
            tty=wants_terminal and os.isatty(0) and os.isatty(1),
            # Input that the real command leaves alone may be that of the caller's loop.
            reads_input=_reads_input(command, arguments) and script is None,
        )


def _reads_input(command: str, arguments: Sequence[str]) -> bool:
    if command == "sbatch":
        return not any(each.startswith("--wrap") for each in arguments)
    if command == "scontrol":
        return all(each.startswith("-") for each in arguments)
    return command in ("srun", "salloc", "sattach", "sacctmgr", "scrontab")


def _script_among(arguments: Sequence[str]) -> int | None:
    """Plugins add options, so only sbatch knows which take a value. But a script starts with #!."""
    for index, word in enumerate(arguments):
        if word.startswith("--wrap"):
            return None
        if word.startswith("-") or not os.path.exists(word) or os.path.isdir(word):
            continue
        before = arguments[index - 1] if index else ""
        may_be_value = before.startswith("-") and "=" not in before
        if not may_be_value or word.startswith("/dev/fd/") or _starts_as_script(word):
            return index
    return None


def _starts_as_script(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return file.read(5).removeprefix(b"\xef\xbb\xbf").startswith(b"#!")


@contextmanager
def _with_script(session: Session, arguments: list[str], index: int | None) -> Iterator[list[str]]:
    """Launchers write scripts to the host's /tmp. A copy keeps the name, which is the job's."""
    if index is None or (os.path.isfile(arguments[index]) and session.is_shared(arguments[index])):
        yield arguments
        return
    script, folder = Path(arguments[index]), f"/run/slxc/script-{secrets.token_hex(8)}"
    controller = session.controller
    place = ["install", "-D", "-m", "600", "-o", session.user, "/dev/stdin"]
    controller._ask([*place, f"{folder}/{script.name}"], script.read_bytes()).check()
    try:
        yield [*arguments[:index], f"{folder}/{script.name}", *arguments[index + 1 :]]
    finally:
        controller._ask(["rm", "-r", folder])


def main() -> None:
    name, command, *arguments = sys.argv[1:]
    try:
        sys.exit(run(name, command, arguments))
    except (SlxcError, OSError) as error:
        sys.exit(f"{command}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
