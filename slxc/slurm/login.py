"""What Slurm's commands need of the node on which they run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from slxc.result import Result

DEFAULT_USER = "user1"
DEFAULT_TIMEOUT = 120.0


class Running(Protocol):
    def read_until(self, marker: bytes, timeout: float | None) -> bytes: ...

    def finish(self, input: bytes, timeout: float | None, *, quiet: bool = False) -> Result: ...


class Starter(Protocol):
    def __call__(
        self, command: Sequence[str], *, user: str, env: Mapping[str, str] | None
    ) -> Running: ...


@dataclass(frozen=True)
class Login:
    """One user's session on the login node."""

    starter: Starter
    user: str
    env: Mapping[str, str]

    def start(self, command: Sequence[str]) -> Running:
        return self.starter(command, user=self.user, env=self.env)

    def run(
        self,
        command: Sequence[str],
        input: str | bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
    ) -> Result:
        return complete(self.start(command), input, timeout, check)


def complete(running: Running, input: str | bytes, timeout: float | None, check: bool) -> Result:
    result = running.finish(input.encode() if isinstance(input, str) else input, timeout)
    return result.check() if check else result


def words_of(command: Sequence[str]) -> list[str]:
    if isinstance(command, str):
        raise TypeError(
            f"a command is a list of words, such as {command.split()}. "
            "For a shell, use ['sh', '-c', TEXT]"
        )
    return [str(word) for word in command]
