"""One container, which is mostly one node: its commands, its agent and its files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import IO, Any, Literal

from slxc.archive import Entry, pack
from slxc.backends import Backend, Process
from slxc.backends.protocol import NodeStopped
from slxc.connection import agent
from slxc.connection.command import RunningCommand
from slxc.connection.command_start import NotStarted
from slxc.connection.daemons import Daemons
from slxc.connection.lasting_agent import LastingAgent
from slxc.errors import SlxcError
from slxc.result import Result
from slxc.services import Daemon
from slxc.slurm.login import DEFAULT_TIMEOUT, DEFAULT_USER, complete, words_of
from slxc.waiting import NotYet, TimedOut, wait_for

_SECONDS_TO_DIE = 10


class NodeConnection:
    def __init__(
        self,
        backend: Backend,
        cluster: str,
        name: str,
        daemons: Iterable[Daemon] = (),
        more_patience: int = 0,
        packed: Sequence[str] = (),
    ) -> None:
        self.backend, self.cluster, self.name = backend, cluster, name
        self.daemons = Daemons(self, daemons, more_patience)
        self.packed = packed
        """The nodes that share this container."""
        self.container: NodeConnection = self
        self._lasting: LastingAgent | None = None

    @property
    def slurm_names(self) -> Sequence[str]:
        return self.packed or [self.name]

    @contextmanager
    def keeping_its_agent(self) -> Iterator[None]:
        """For a caller with many short requests, which it makes one at a time."""
        self._lasting = lasting = LastingAgent(self.begin)
        try:
            yield
        finally:
            self._lasting = None
            lasting.close()

    def start(
        self,
        command: Sequence[str],
        *,
        user: str,
        env: Mapping[str, str] | None,
        workdir: str | None = None,
        tty: bool = False,
        plain: bool = False,
    ) -> RunningCommand:
        """A plain command goes without the variables of [env]."""
        return RunningCommand(
            self._spawn,
            self.name,
            words_of(command),
            user=user,
            workdir=workdir,
            env=env or {},
            tty=tty,
            plain=plain,
        )

    def run(
        self,
        command: Sequence[str],
        *,
        user: str = DEFAULT_USER,
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        """Run a command as a user would."""
        return complete(self.start(command, user=user, env=None), b"", timeout, check)

    def ask(
        self,
        command: Sequence[str],
        input: bytes | IO[bytes] = b"",
        *,
        user: str = "root",
        timeout: float | None = None,
    ) -> Result:
        """Run one of slxc's own commands, which a failed test does not show and [env] spares."""
        running = self.start(command, user=user, env=None, plain=True)
        return running.finish(input, timeout, quiet=True)

    def call(self, function: str, *, timeout: float | None = None, **arguments: object) -> Any:
        """What a function of the agent returns."""
        done = self._ask_lasting(function, arguments, b"", timeout)
        done = done or self._request(function, agent.request(function, arguments), timeout)
        return agent.result_of(function, done)

    def send(self, files: Iterable[Entry], function: str, **arguments: object) -> Result:
        """Give a function of the agent an archive. `agent.result_of` reads the reply."""
        with pack(files) as archive:
            data = archive.read() if self._lasting else b""
            if done := self._ask_lasting(function, {**arguments, "size": len(data)}, data, None):
                return done
            with agent.request_with(archive, function, arguments) as request:
                return self._request(function, request, None)

    def begin(self, function: str, **arguments: object) -> RunningCommand:
        """Start a function of the agent that lasts until its input is closed."""
        running = self.start(agent.command_for(function), user="root", env=None, plain=True)
        running.process.write(agent.request(function, arguments))
        return running

    def read(self, path: str) -> bytes:
        """Empty if it is absent. The node need not run."""
        return self.backend.read(self.cluster, self.name, path) or b""

    def read_all(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Small files, of which an absent one is left out. One request is the quickest way."""
        try:
            found = self.call("node.read_files", paths=paths, timeout=DEFAULT_TIMEOUT)
        except SlxcError:  # it is not running
            return {path: content for path in paths if (content := self.read(path))}
        return {path: text.encode(errors="surrogateescape") for path, text in found.items()}

    def set_running(self, running: bool) -> None:
        self.backend.set_running(self.cluster, self.name, running)

    def disrupt(self, how: Literal["kill", "freeze"]) -> None:
        self.backend.disrupt(self.cluster, self.name, how)

    def _ask_lasting(
        self, function: str, arguments: Mapping[str, object], archive: bytes, timeout: float | None
    ) -> Result | None:
        with self._explaining_no_start():
            reply = self._lasting and self._lasting.ask(function, arguments, archive, timeout)
        return Result((function,), self.name, "root", *reply) if reply else None

    def _request(self, function: str, request: bytes | IO[bytes], timeout: float | None) -> Result:
        with self._explaining_no_start():
            done = self.ask(agent.command_for(function), request, timeout=timeout)
        if not (done.ok or done.stdout_bytes or done.stderr):  # it was killed
            self._raise_if_dying()
        return done

    @contextmanager
    def _explaining_no_start(self) -> Iterator[None]:
        try:
            yield
        except NotStarted:
            self._raise_if_dying()
            raise

    def _raise_if_dying(self) -> None:
        """A request mostly ends unanswered with its node, whose last words then say why."""
        with suppress(TimedOut):
            wait_for(f"{self.name} to answer", self._answers, timeout=_SECONDS_TO_DIE)

    def _answers(self) -> None:
        try:
            self.ask(["sleep", "0.5"], timeout=_SECONDS_TO_DIE).check()
        except NodeStopped:
            raise
        except SlxcError as error:  # the engine has yet to notice
            raise NotYet(error.brief) from None

    def _spawn(self, command: Sequence[str], tty: bool) -> Process:
        return self.backend.spawn(self.cluster, self.name, command, tty=tty)
