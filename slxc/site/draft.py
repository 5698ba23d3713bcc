"""A cluster.toml in the making, and what became of each setting on the way."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from pydantic import BaseModel, ValidationError

from slxc.errors import SlxcError
from slxc.spec.basics import shortened
from slxc.spec.releases import DEFAULT_RELEASE

FILES_FOLDER = Path("cluster-files")
Table = dict[str, Any]
Outcome = Literal["Changed", "Dropped", "Copied", "Unused", "Left to you"]
_OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)


class Place(NamedTuple):
    file: str
    line: int = 0

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file

    def error(self, cause: str, cure: str = "") -> SlxcError:
        where = f"line {self.line}: " if self.line else ""
        return SlxcError(f"cannot use {self.file}", details=where + shortened(cause), cure=cure)

    def refuse_large_numbers(self, subject: str, text: str, digits: int) -> None:
        """Before its form is checked, so that such a number gets no advice on syntax."""
        if re.search(rf"(?<![\w.])[0-9]{{{digits + 1}}}", text):
            raise self.error(f"{subject} is too large, and the limit is {digits} digits")

    def check(self, model: type[BaseModel], table: Table) -> Table:
        """So that the site's line is blamed, and not one of a file that was never written."""
        try:
            model.model_validate(table)
        except ValidationError as error:
            finding = error.errors()[0]
            cause = finding["msg"].removeprefix("Value error, ")
            raise self.error(f"{finding['loc'][0]}: {cause}") from None
        return table


class Copy(NamedTuple):
    content: bytes
    is_program: bool


@dataclass
class Draft:
    table: Table
    files: dict[str, Copy] = field(default_factory=dict)
    """By their paths in FILES_FOLDER."""
    release: str = DEFAULT_RELEASE
    max_nodes: int | None = None
    is_full_size: bool = False
    _outcomes: dict[tuple[Outcome, str], dict[str, Place]] = field(
        default_factory=lambda: defaultdict(dict)
    )

    def section(self, *path: str) -> Table:
        table = self.table
        for key in path:
            table = table.setdefault(key, {})
        return table

    def append(self, key: str, table: Table) -> None:
        self.table.setdefault(key, []).append(table)

    def add_outcome(self, outcome: Outcome, place: Place, subject: str, reason: str) -> None:
        """`subject` is printed and saved, so it holds no value that could be a password."""
        self._outcomes[outcome, reason].setdefault(subject, place)

    def changed(self, place: Place, subject: str, reason: str) -> None:
        self.add_outcome("Changed", place, subject, reason)

    def dropped(self, place: Place, subject: str, reason: str) -> None:
        self.add_outcome("Dropped", place, subject, reason)

    def report(self) -> list[str]:
        lines = []
        for outcome, reason in sorted(self._outcomes, key=lambda key: _OUTCOMES.index(key[0])):
            lines.append(f"{outcome}: {reason}")
            for subject, place in self._outcomes[outcome, reason].items():
                lines.append(f"  {subject}  ({place})" if place.file else f"  {subject}")
        return ["".join(each if each.isprintable() else "?" for each in line) for line in lines]
