"""What `slxc env` puts on the path: runs a Slurm command on the login node, as if it ran here."""

import os
import re
import secrets
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from slxc.cli import streams
from slxc.cli.slurm_arguments import is_file, reads_input, script_among
from slxc.cli.terminal import run_attached
from slxc.cluster.access import folder_of
from slxc.connection import ClusterConnection, connect_to
from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.slurm import DEFAULT_USER

_NODES_PATH = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
# These describe the host, or the login that the node makes anew.
_OF_THE_HOST = (
    *("SLURM_CONF", "SLURM_CONF_SERVER", "XDG_RUNTIME_DIR", "LD_PRELOAD"),
    *("SHELL", "USER", "LOGNAME", "PWD", "OLDPWD"),
)
# Programs put a user's files there, so one that nodes lack would hide the node's own.
_USERS_FOLDER = re.compile(r"HOME|TMPDIR|XDG_\w+_(HOME|DIR)")
# These would keep the cluster's Lmod from starting, or tell it of modules that it does not have.
_OF_THE_HOSTS_LMOD = re.compile(
    r"BASH_ENV|MODULEPATH_ROOT|LOADEDMODULES|_LMFILES_|_ModuleTable\w+|__LMOD_\w+"
)
_START_JOBS = ("srun", "sbatch", "salloc")
# bash, for the reason in templates/user/slurm-command.j2.
_WITH_UMASK = ("/bin/bash", "-pc", 'umask "$0" && exec "$@"')


class Session:
    """The host's user and working directory, as far as the cluster has them."""

    def __init__(self, cluster: ClusterConnection) -> None:
        self.name, self.login = cluster.name, cluster.login
        user, self._shared = cluster.record.host_user, cluster.record.host_folders
        self.user, self.is_host = user or DEFAULT_USER, user is not None
        self._has_lmod = cluster.record.has_service("lmod")

    def is_shared(self, path: str) -> bool:
        return any(Path(path).resolve().is_relative_to(each) for each in self._shared)

    def needs_value(self, option: str) -> bool:
        """Without one, sbatch stops at the option, or else at its empty script."""
        answer = self.login.ask(["sbatch", option], user=self.user)
        return "requires an argument" in answer.stderr

    def environment(self) -> dict[str, str]:
        env = {
            name: value
            for name, value in os.environ.items()
            if name not in _OF_THE_HOST
            and not name.startswith("-")
            and not (self._has_lmod and _OF_THE_HOSTS_LMOD.fullmatch(name))
            and (not _USERS_FOLDER.fullmatch(name) or self.is_shared(value))
        }
        ours = str(folder_of(self.name) / "bin")
        theirs = (each for each in env.get("PATH", "").split(":") if each and each != ours)
        path = [*(each for each in theirs if each not in _NODES_PATH), *_NODES_PATH]
        return env | {"PATH": ":".join(path)}


def run(name: str, command: str, arguments: list[str]) -> int:
    session = Session(connect_to(name))
    workdir = os.getcwd() if session.is_shared(".") else None
    if workdir is None and session.is_host and command in _START_JOBS:
        print(f"slxc: nodes do not have {os.getcwd()}, so the job starts at home", file=sys.stderr)
    script = script_among(arguments, session.needs_value) if command == "sbatch" else None
    wants_terminal = command == "salloc" or any(each.startswith("--pty") for each in arguments)
    with _with_script(session, arguments, script) as words:
        return run_attached(
            session.login,
            [*_WITH_UMASK, f"{_umask():o}", command, *words],
            user=session.user,
            workdir=workdir,
            env=session.environment(),
            tty=wants_terminal and os.isatty(0) and os.isatty(1),
            # Input that the real command leaves alone may be that of the caller's loop.
            reads_input=reads_input(command, arguments) and script is None,
            ends_with_caller=command in ("srun", "salloc", "sattach"),
        )


def _umask() -> int:
    os.umask(mask := os.umask(0o077))
    return mask


@contextmanager
def _with_script(session: Session, arguments: list[str], index: int | None) -> Iterator[list[str]]:
    """Launchers write scripts to the host's /tmp. A copy keeps the name, which is the job's."""
    path = "" if index is None else arguments[index]
    if index is None or not is_file(path) or (os.path.isfile(path) and session.is_shared(path)):
        yield arguments
        return
    script, folder = Path(path), f"{LAYOUT.runtime}/script-{secrets.token_hex(8)}"
    login = session.login
    place = ["install", "-D", "-m", "600", "-o", session.user, "/dev/stdin"]
    login.ask([*place, f"{folder}/{script.name}"], script.read_bytes()).check()
    try:
        yield [*arguments[:index], f"{folder}/{script.name}", *arguments[index + 1 :]]
    finally:
        login.ask(["rm", "-r", folder])


def main() -> None:
    streams.guard()
    name, command, *arguments = sys.argv[1:]
    try:
        sys.exit(run(name, command, arguments))
    except (SlxcError, OSError) as error:
        sys.exit(f"{command}: error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
