"""enroot's rules for arguments and messages, which are not argparse's."""

from __future__ import annotations

import sys

from slxc.guest.enroot.settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class UsageError(Exception):
    def __init__(self, usage: str, status: int = 1) -> None:
        super().__init__(usage)
        self.status = status


class Arguments:
    def __init__(self) -> None:
        self.operands: list[str] = []
        self.options: dict[str, list[str]] = {}
        """By long name, without the dashes."""

    def last(self, option: str) -> str:
        return self.options.get(option, [""])[-1]


class Command:
    def __init__(
        self,
        run: Callable[[Arguments, Settings], None],
        synopsis: str,
        operands: range,
        options: dict[str, str] | None = None,
    ) -> None:
        """An option is written as in its help: "-o, --output FILE" or "--rc SCRIPT"."""
        self.run, self.synopsis = run, synopsis
        self.program, self.purpose = "enroot", run.__doc__ or ""
        self._operands, self._options = operands, options or {}

    def parse(self, words: list[str]) -> Arguments:
        """Options end at the first operand, and can be neither combined nor abbreviated."""
        parsed, words = Arguments(), list(words)
        while words and words[0].startswith("-") and (word := words.pop(0)) != "--":
            if word in ("-h", "--help"):
                raise UsageError(self._usage(), status=0)
            flag, equals, value = word.partition("=") if word[1:2] == "-" else (word, "", "")
            name, takes_value = self._option(flag)
            if takes_value and not equals and words:
                value = words.pop(0)
            if takes_value != bool(value) or (equals and not value):
                raise UsageError(self._usage())
            parsed.options.setdefault(name, []).append(value)
        if len(words) not in self._operands:
            raise UsageError(self._usage())
        parsed.operands = words
        return parsed

    def _option(self, flag: str) -> tuple[str, bool]:
        for spelling in self._options:
            words = spelling.replace(",", "").split()
            flags = [word for word in words if word.startswith("-")]
            if flag in flags:
                return flags[-1].removeprefix("--"), len(flags) < len(words)
        raise UsageError(self._usage())

    def _usage(self) -> str:
        lines = [f"Usage: {self.program} {self.synopsis}", "", self.purpose]
        if self._options:
            lines += ["", " Options:"]
            lines += [f"   {spelling:24}{text}" for spelling, text in self._options.items()]
        return "\n".join(lines)


def log(level: str, message: str) -> None:
    print(f"[{level}] {message}", file=sys.stderr)
