"""What a command in a node did."""

import shlex
from dataclasses import dataclass
from textwrap import indent

from slxc.errors import SlxcError, printable

_SHOWN_AT_EACH_END = 10_000


@dataclass(frozen=True, repr=False)
class Result:
    command: tuple[str, ...]
    node: str
    user: str
    returncode: int
    stdout_bytes: bytes
    stderr_bytes: bytes

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")

    @property
    def ok(self) -> bool:
        return self.returncode == 0

    def check(self) -> "Result":
        """Return this result, or raise CommandError if the command failed."""
        if not self.ok:
            raise CommandError(self)
        return self

    def __repr__(self) -> str:
        lines = [printable(f"{self.user}@{self.node}$ {shlex.join(self.command)}")]
        for name, text in [("stdout", self.stdout), ("stderr", self.stderr)]:
            if text:
                lines += [f"{name}:", indent(_readable(text), "  ")]
        return "\n".join([*lines, f"exit status {self.returncode}"])


def _readable(text: str) -> str:
    if "\0" in text:
        return "(binary data)"
    if (excess := len(text) - 2 * _SHOWN_AT_EACH_END) > 0:
        start, end = text[:_SHOWN_AT_EACH_END], text[-_SHOWN_AT_EACH_END:]
        text = f"{start}\n({excess} characters left out)\n{end}"
    return text.rstrip("\n")


class CommandError(SlxcError):
    """A command that had to succeed did not."""

    def __init__(self, result: Result, brief: str = "", details: str = "") -> None:
        usual = f"{result.command[0]} failed on {result.node} with status {result.returncode}"
        super().__init__(brief or usual, details=f"{details}\n{result!r}")
        self.result = result
