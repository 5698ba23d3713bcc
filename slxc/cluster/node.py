"""One node of a running cluster."""

import io
import os
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property, partial
from typing import IO, TYPE_CHECKING, Literal

from slxc.archive import unpack
from slxc.backends import Backend, Process
from slxc.cluster import copying, daemons
from slxc.connection.command import RunningCommand
from slxc.errors import SlxcError, last_lines, suggest
from slxc.result import Result
from slxc.slurm import NodeInfo, queries
from slxc.slurm.login import DEFAULT_TIMEOUT, DEFAULT_USER, complete, words_of
from slxc.spec import CONTROLLER
from slxc.waiting import NotYet, TimedOut, wait_for

if TYPE_CHECKING:
    from testinfra.host import Host


class Node:
    def __init__(
        self, backend: Backend, cluster: str, name: str, services: Sequence[str] = ()
    ) -> None:
        self._services = services
        self._backend, self._cluster = backend, cluster
        self.name = name
        self._log_marks: dict[str, int] = {}

    def __repr__(self) -> str:
        return f"<Node {self.name} of {self._cluster}>"

    def run(
        self,
        command: Sequence[str],
        *,
        user: str = DEFAULT_USER,
        workdir: str | None = None,
        env: Mapping[str, str] | None = None,
        input: str | bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        """Run a command outside Slurm. A failure raises CommandError unless `check` is false."""
        running = self._start(command, user=user, workdir=workdir, env=env)
        return complete(running, input, timeout, check)

    @cached_property
    def host(self) -> "Host":
        """The node as a testinfra host, whose commands run as root."""
        from slxc.cluster.testinfra_host import host_of

        return host_of(
            self.name, lambda text: self.run(["sh", "-c", text], user="root", check=False)
        )

    @property
    def info(self) -> NodeInfo:
        """What Slurm says of it now."""
        controller = Node(self._backend, self._cluster, CONTROLLER)
        for each in queries.nodes(controller._ask):
            if each.name == self.name:
                return each
        raise SlxcError(f"{self.name} is not a compute node")

    @property
    def daemons(self) -> tuple[str, ...]:
        return (*daemons.daemons_of(self.name), *self._services)

    def stop(self) -> None:
        """Shut the node down. Its disks are kept."""
        self._set_running(False)

    def start(self) -> None:
        """Start a stopped node, and wait until its daemons answer."""
        self._set_running(True)
        self._start_daemons()

    def stop_daemon(self, daemon: str) -> None:
        """Stop a daemon, until `start_daemon` or the node's next start."""
        self._ask(daemons.stop_command(self._known(daemon))).check()

    def start_daemon(self, daemon: str) -> None:
        """Start a stopped daemon, and wait until it answers."""
        self._start_daemons([self._known(daemon)])

    def log(self, daemon: str) -> str:
        """A daemon's whole log. It can be read while the node is stopped."""
        return self._read(daemons.LOGS[self._known(daemon)]).decode(errors="replace")

    def recent_log(self, daemon: str, *, until: str = "", timeout: float = 10) -> str:
        """A daemon's log since the test began, or since `Cluster.mark_logs`.

        Daemons may write after a command has returned, so this waits for the text `until`.
        """

        def read() -> str:
            whole, mark = self._read(daemons.LOGS[daemon]), self._log_marks.get(daemon, 0)
            if until not in (
                text := whole[mark if mark <= len(whole) else 0 :].decode(errors="replace")
            ):
                raise NotYet(last_lines(text))
            return text

        return wait_for(f"{until!r} in the log of {self._known(daemon)}", read, timeout=timeout)

    def forward(self, port: int, local_port: int = 0) -> AbstractContextManager[int]:
        """In a `with` block, offer one of the node's TCP ports on 127.0.0.1. Gives that port."""
        from slxc.cluster.access import forwarded

        return forwarded(self, port, local_port)

    def put(self, source: str | os.PathLike[str], target: str) -> None:
        """Copy a file or folder from the host, as `cp -r` would."""
        copying.copy_in(
            partial(self._start, user="root", env=None, plain=True), os.fspath(source), target
        )

    def get(self, source: str, target: str | os.PathLike[str]) -> None:
        """Copy a file or folder to the host, as `cp -r` would."""
        copying.copy_out(
            partial(self._start, user="root", env=None, plain=True), source, os.fspath(target)
        )

    def _set_running(self, running: bool) -> None:
        self._backend.set_running(self._cluster, self.name, running)

    def _disrupt(self, how: Literal["kill", "freeze"]) -> None:
        self._backend.disrupt(self._cluster, self.name, how)

    def _mark_logs(self) -> None:
        paths = [daemons.LOGS[daemon] for daemon in self.daemons]
        try:
            listing = self._ask(["stat", "--format=%n %s", *paths]).stdout
            sizes = {path: int(size) for path, size in map(str.split, listing.splitlines())}
        except SlxcError:  # it is stopped
            sizes = {path: len(self._read(path)) for path in paths}
        self._set_log_marks(sizes)

    def _set_log_marks(self, sizes: Mapping[str, int]) -> None:
        self._log_marks = {each: sizes.get(daemons.LOGS[each], 0) for each in self.daemons}

    def _ask(
        self,
        command: Sequence[str],
        input: bytes | IO[bytes] = b"",
        *,
        user: str = "root",
        timeout: float | None = None,
    ) -> Result:
        """Run one of slxc's own commands, which a failed test does not show and [env] spares."""
        running = self._start(command, user=user, env=None, plain=True)
        return running.finish(input, timeout, quiet=True)

    def _start_daemons(self, chosen: Sequence[str] | None = None) -> None:
        wanted = self.daemons if chosen is None else chosen
        ordered = [
            each for each in dict.fromkeys([*daemons.START_FIRST, *wanted]) if each in wanted
        ]
        command = daemons.start_command(ordered)

        def is_supervised() -> None:
            if not (answer := self._ask(command)).ok:
                raise NotYet(answer.stdout)

        if ordered:
            wait_for(f"the init of {self.name}", is_supervised, timeout=daemons.start_timeout())
        for daemon in ordered:
            self._wait_until_answering(daemon)

    def _start(
        self,
        command: Sequence[str],
        *,
        user: str,
        env: Mapping[str, str] | None,
        workdir: str | None = None,
        tty: bool = False,
        plain: bool = False,
    ) -> RunningCommand:
        words = words_of(command)
        return RunningCommand(
            self._spawn,
            self.name,
            words,
            user=user,
            workdir=workdir,
            env=env or {},
            tty=tty,
            plain=plain,
        )

    def _spawn(self, command: Sequence[str], tty: bool) -> Process:
        return self._backend.spawn(self._cluster, self.name, command, tty=tty)

    def _read(self, path: str) -> bytes:
        return self._backend.read(self._cluster, self.name, path) or b""

    def _read_all(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Small files, of which an absent one is left out. One command is the quickest way."""
        try:
            packed = self._ask(["tar", "--create", "--dereference", "--", *paths]).stdout_bytes
        except SlxcError:  # it is not running
            return {path: content for path in paths if (content := self._read(path))}
        files = unpack(io.BytesIO(packed))
        return {each.path: each.content for each in files if isinstance(each.content, bytes)}

    def _known(self, daemon: str) -> str:
        if daemon not in self.daemons:
            raise SlxcError(
                f"{self.name} has no daemon {daemon!r}", cure=suggest(daemon, self.daemons)
            )
        return daemon

    def _raise_if_a_daemon_failed(self) -> None:
        if last_words := self._ask(daemons.FAILURES_COMMAND).stdout:
            raise SlxcError(
                f"a daemon on {self.name} does not start",
                details=last_words,
                cure="Check the settings, files and plugins that the lines above mention.",
            )

    def _wait_for_services(self) -> None:
        for daemon in [*(["registry"] if self.name == CONTROLLER else []), *self._services]:
            self._wait_until_answering(daemon)

    def _wait_until_answering(self, daemon: str) -> None:
        def answers() -> None:
            if not self._ask(daemons.probe_command(daemon), timeout=DEFAULT_TIMEOUT).ok:
                self._raise_if_a_daemon_failed()
                raise NotYet(f"see `slxc logs --node {self.name} {daemon}`")

        try:
            wait_for(f"{daemon} on {self.name}", answers, timeout=daemons.start_timeout())
        except TimedOut as error:
            error.details += "\n" + last_lines(self.log(daemon), 10)
            raise
