"""What `slxc env` puts on the path: runs a Slurm command on the login node, as if it ran here."""

import os
import re
import secrets
import signal
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from slxc.cli import relay, streams
from slxc.cli.slurm_arguments import is_file, paths_in, reads_input, script_among
from slxc.cli.terminal import input_chunks, run_attached, terminal_variables
from slxc.cluster import calls
from slxc.connection import ClusterConnection
from slxc.errors import SlxcError
from slxc.layout import LAYOUT, PATH_IN_NODES
from slxc.slurm import DEFAULT_USER

# These describe the host, or the login that the node makes anew.
_OF_THE_HOST = (
    *("SLURM_CONF", "SLURM_CONF_SERVER", "XDG_RUNTIME_DIR", "LD_PRELOAD"),
    *("SHELL", "USER", "LOGNAME", "PWD", "OLDPWD"),
)
# Programs put a user's files there, so one that nodes lack would hide the node's own.
_USERS_FOLDER = re.compile(r"HOME|TMPDIR|XDG_\w+_(HOME|DIR)|DOCKER_CONFIG|PYTHONUSERBASE")
# These would keep the cluster's Lmod from starting, or tell it of modules that it does not have.
_OF_THE_HOSTS_LMOD = re.compile(
    r"BASH_ENV|MODULEPATH_ROOT|LOADEDMODULES|_LMFILES_|_ModuleTable\w+|__LMOD_\w+"
)
_START_JOBS = ("srun", "sbatch", "salloc")
# bash, for the reason in templates/user/slurm-command.j2.
_WITH_UMASK = ("/bin/bash", "-pc", 'umask "$0" && exec "$@"')
_UMASK_IN_NODES = 0o022
_MOST_OF_A_SCRIPT = 1 << 20


class Session:
    """The host's user and working directory, as far as the cluster has them."""

    def __init__(self, cluster: ClusterConnection) -> None:
        self.name, self.login = cluster.name, cluster.login
        self._record = cluster.record
        self._shared = tuple(f"{each}/" for each in cluster.record.host_folders)
        user = cluster.record.host_user
        self.user, self.is_host = user or DEFAULT_USER, user is not None

    def is_shared(self, path: str) -> bool:
        return f"{os.path.realpath(path)}/".startswith(self._shared)

    def needs_value(self, option: str) -> bool:
        """Without one, sbatch stops at the option, or else at its empty script."""
        answer = self.login.ask(["sbatch", option], user=self.user)
        return "requires an argument" in answer.stderr

    def environment(self) -> dict[str, str]:
        has_lmod = self._record.has_service("lmod")
        env = {
            name: value
            for name, value in os.environ.items()
            if name not in _OF_THE_HOST
            and not name.startswith("-")
            and not (has_lmod and _OF_THE_HOSTS_LMOD.fullmatch(name))
            and (not _USERS_FOLDER.fullmatch(name) or self.is_shared(value))
        }
        ours = f"/clusters/{self.name}/bin"
        theirs = (
            each for each in env.get("PATH", "").split(":") if each and not each.endswith(ours)
        )
        path = [*(each for each in theirs if each not in PATH_IN_NODES), *PATH_IN_NODES]
        return env | {"PATH": ":".join(path)}

    def warnings(self, paths: Mapping[str, str], workdir: str | None) -> Iterator[str]:
        """Of a job's folder and files that the caller will look for in vain."""
        if workdir is None and self.is_host and "chdir" not in paths:
            yield f"nodes do not have {os.getcwd()}, so the job starts at home"
        folder = os.path.join(workdir or "", paths.get("chdir", ""))
        for option, value in paths.items():
            path = os.path.normpath(folder if option == "chdir" else os.path.join(folder, value))
            is_in_warned_folder = option != "chdir" and not value.startswith(("/", ".."))
            if os.path.isabs(path) and not is_in_warned_folder and not self._is_seen(Path(path)):
                yield (
                    f"--{option} is {path}, which nodes do not share with this machine. "
                    f"Use a path in {self._good_places()}"
                )

    def _is_seen(self, path: Path) -> bool:
        """Or else is plainly meant to be the cluster's own."""
        mounts = (each.get("target") for each in self._record.settings.get("mounts", ()))
        meant = ["/shared", "/dev", *["/home"] * (not self.is_host), *filter(None, mounts)]
        is_mounted = f"{path}/".startswith(self._shared) and self.is_shared(str(path))
        return is_mounted or any(map(path.is_relative_to, meant))

    def _good_places(self) -> str:
        if not self.is_host:
            return "/home or /shared"
        return "the project, $HOME or $TMPDIR" if self._record.stand_ins else "the project"


def run(name: str, command: str, arguments: list[str]) -> int:
    wants_terminal = command == "salloc" or any(each.startswith("--pty") for each in arguments)
    tty = wants_terminal and os.isatty(0) and os.isatty(1)
    cluster = relay.connect_to(name)
    session = Session(cluster)
    index = script_among(arguments, session.needs_value) if command == "sbatch" else None
    # Input that the real command leaves alone may be that of the caller's loop.
    takes_input = reads_input(command, arguments) and index is None
    relay.decline_if_at_terminal(takes_input)
    path = "" if index is None else arguments[index]
    script = Path(path).read_bytes() if is_file(path) else None
    workdir = os.getcwd() if session.is_shared(".") else None

    def warn(script: bytes) -> None:
        for warning in session.warnings(paths_in(command, arguments, script), workdir):
            print(f"slxc: {warning}", file=sys.stderr, flush=True)

    input = input_chunks() if takes_input else iter([])
    if command == "sbatch" and takes_input:
        input = _showing_the_script(input, warn)
    elif command in _START_JOBS:
        warn(script or b"")
    recorder = calls.Recorder(session.login, [command, *arguments], session.user, script)
    with _on_the_node(session, path, script) as place:
        words = [place if at == index else each for at, each in enumerate(arguments)]
        running = calls.start(
            cluster,
            session.login,
            [*_setting_the_umask(), command, *words],
            user=session.user,
            workdir=workdir,
            env=terminal_variables(tty) | session.environment(),
            tty=tty,
            recorder=recorder,
        )
        guard = session.login if command in ("srun", "salloc", "sattach") else None
        return run_attached(running, tty=tty, input=input, ended_by=guard)


def _showing_the_script(chunks: Iterator[bytes], to: Callable[[bytes], None]) -> Iterator[bytes]:
    """Not read ahead, since an input that `sbatch --version` ignores may never end."""
    script = bytearray()
    for chunk in chunks:
        script += chunk[: _MOST_OF_A_SCRIPT - len(script)]
        yield chunk
    if script:
        to(bytes(script))


def _setting_the_umask() -> list[str]:
    os.umask(mask := os.umask(0o077))
    return [] if mask == _UMASK_IN_NODES else [*_WITH_UMASK, f"{mask:o}"]


@contextmanager
def _on_the_node(session: Session, path: str, script: bytes | None) -> Iterator[str]:
    """Launchers write scripts to the host's /tmp. A copy keeps the name, which is the job's."""
    if script is None or (os.path.isfile(path) and session.is_shared(path)):
        yield path
        return
    folder = f"{LAYOUT.runtime}/script-{secrets.token_hex(8)}"
    copy, login = f"{folder}/{Path(path).name}", session.login
    login.ask(
        ["install", "-D", "-m", "600", "-o", session.user, "/dev/stdin", copy], script
    ).check()
    try:
        yield copy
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
