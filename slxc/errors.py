"""The one error type of the host program."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from textwrap import indent

DISK_FULL_CURE = (
    "Free some space (`slxc prune` may help), or point SLXC_CACHE_DIR and TMPDIR at a larger disk."
)
_CAUSE = re.compile(r"\b(error|fatal|ERROR|\w+Error): |undefined reference")
_MOST_CAUSES = 5


class SlxcError(Exception):
    """What went wrong in a line, the evidence, and what to do about it."""

    def __init__(self, brief: str, *, details: str = "", cure: str = "") -> None:
        super().__init__(brief)
        self.brief = brief
        self.details = details.strip("\n")
        self.cure = cure

    def __str__(self) -> str:
        parts = [self.brief, indent(self.details, "  "), self.cure]
        return printable("\n".join(filter(None, parts)))


def printable(text: str) -> str:
    """With an escape for each byte that was not UTF-8, which no stream or log would take."""
    shown = re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:x}", text)
    return shown.encode(errors="backslashreplace").decode()


def suggest(wrong: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    if nearest := get_close_matches(wrong.lower(), by_lower_case, n=1):
        return f"Did you mean `{by_lower_case[nearest[0]]}`?"
    return f"Choose from: {', '.join(by_lower_case.values())}."


def last_lines(text: str, count: int = 20) -> str:
    return "\n".join(text.splitlines()[-count:])


def excerpt(text: str, count: int = 20) -> str:
    """The end of a program's output, after the first lines that name an error before that."""
    lines = text.splitlines()
    causes = [each for each in lines[:-count] if _CAUSE.search(each)][:_MOST_CAUSES]
    return "\n".join([*causes, *["..."] * bool(causes), *lines[-count:]])
