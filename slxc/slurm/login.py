"""What Slurm's commands need of the node on which they run."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from slxc.errors import SlxcError
from slxc.result import Result

DEFAULT_USER = "user1"
DEFAULT_TIMEOUT = 120.0


class Running(Protocol):
    def read_until(self, marker: bytes, timeout: float | None) -> bytes: ...

    def finish(self, input: bytes, timeout: float | None, *, quiet: bool = False) -> Result: ...


class Access(Protocol):
    """A cluster, as its jobs see it."""

    def start(self, command: Sequence[str], *, user: str, env: Mapping[str, str]) -> Running:
        """A command that the user has asked for, on the login node."""

    def ask(self, command: Sequence[str], *, user: str = "root") -> Result:
        """One of slxc's own, which no fault of a command hits and no list of calls shows."""

    def read(self, node: str, path: str, *, user: str) -> bytes:
        """What a job wrote on that node. Empty if it is not there."""

    def crashes(self, since: float) -> str:
        """What has crashed since that time, if that may explain a failure."""

    def tell_controller(self, request: str, job: int) -> None:
        """Has slurmctld act at once. slxc/guest/commands/job_events.c lists the requests."""


@dataclass(frozen=True)
class Login:
    """One user's session on the login node."""

    access: Access
    user: str
    env: Mapping[str, str]

    def start(self, command: Sequence[str]) -> Running:
        return self.access.start(command, user=self.user, env=self.env)

    def ask(self, command: Sequence[str]) -> Result:
        return self.access.ask(command, user=self.user)

    def run(
        self,
        command: Sequence[str],
        input: str | bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        with explained_by_crashes(self.access, time.time()):
            return complete(self.start(command), input, timeout, check)


@contextmanager
def explained_by_crashes(access: Access, since: float) -> Iterator[None]:
    try:
        yield
    except SlxcError as error:
        error.details = "\n".join(filter(None, [error.details, access.crashes(since)]))
        raise


def complete(running: Running, input: str | bytes, timeout: float | None, check: bool) -> Result:
    result = running.finish(input.encode() if isinstance(input, str) else input, timeout)
    return result.check() if check else result


def words_of(command: Sequence[str]) -> list[str]:
    if isinstance(command, str):
        raise TypeError(
            f"a command is a list of words, such as {command.split()}. "
            "For a shell, use ['sh', '-c', TEXT]"
        )
    return [os.fsdecode(word) if isinstance(word, bytes) else str(word) for word in command]
