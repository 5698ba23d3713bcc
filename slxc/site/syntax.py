"""The syntax that slurm.conf, gres.conf and cgroup.conf share."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from slxc.site.draft import Place
from slxc.site.folder import SiteFolder, read_lines

MAX_INCLUDES = 2000
MAX_INCLUDE_DEPTH = 64
_PAIR = re.compile(r'\s*([A-Za-z][\w.]*)\s*=\s*(?:"([^"]*)"|(\S*))(?:\s+|$)', re.ASCII)
_BEFORE_COMMENT = re.compile(r"(?:[^#\\]|\\.?)*")
_FORMS = {
    "number": (r"(?i)-?[0-9]+k?|infinite|unlimited", "a whole number"),
    "count": (r"[0-9]+", "a whole number"),
    "time": (
        r"(?i)([0-9]+-)?[0-9]+(:[0-9]+){0,2}|-1|infinite|unlimited|none",
        "a time, such as 30, 4:00:00 or 2-00:00:00",
    ),
    "switch": (r"(?i)yes|no|true|false|up|down|0|1", "YES or NO"),
    "text": (r"[ -~\t]*", "plain ASCII text"),
}
_MOST_DIGITS = {"count": 9, "time": 9, "number": 20}


class Setting(NamedTuple):
    key: str
    value: str
    place: Place

    def __str__(self) -> str:
        return f"{self.key}={self.value}"

    @property
    def items(self) -> list[str]:
        return re.findall(r"[^,\s]+", self.value)

    @property
    def is_on(self) -> bool:
        return self.checked("switch").lower() in ("yes", "true", "up", "1")

    def checked(self, form: str) -> str:
        pattern, expected = _FORMS[form]
        if form in _MOST_DIGITS:
            self.place.refuse_large_numbers(self.key, self.value, _MOST_DIGITS[form])
        if not re.fullmatch(pattern, self.value, re.ASCII):
            raise self.place.error(f"{self.key} must be {expected}, not {self.value!a}")
        return self.value


Row = dict[str, Setting]
"""One line, by its keys in lower case."""


def rows_of(rows: list[Row], kind: str) -> Iterator[Row]:
    """The lines that start with a key, each laid over the DEFAULT lines before it."""
    defaults: Row = {}
    for row in rows:
        if next(iter(row)) == kind:
            if row[kind].value.upper() == "DEFAULT":
                defaults |= row
            else:
                yield defaults | row


class Reader:
    def __init__(self, folder: SiteFolder) -> None:
        self._folder = folder
        self._cluster_name = ""
        self._includes = 0

    def rows(self, path: Path) -> list[Row]:
        rows = []
        for place, line in self.lines(path):
            rows.append(row := _row(line, place))
            if "clustername" in row:
                self._cluster_name = row["clustername"].value
        return rows

    def lines(
        self, path: Path, within: tuple[Path, ...] = (), missing: list[Place] | None = None
    ) -> Iterator[tuple[Place, str]]:
        """With `missing`, an Include that leads out of the copy is listed there, and no error."""
        within = (*within, path.resolve())
        for place, line in _whole_lines(path, self._folder.name(path)):
            include = re.fullmatch(r'(?i)include(?:\s*=\s*|\s+)"?(.*?)"?', line)
            if not include:
                yield place, line
                continue
            for match in self._included(include[1], path, place, missing):
                if (file := self._folder.require(match, place)) in within:
                    raise place.error(f"{self._folder.name(file)} ends up including itself")
                if len(within) > MAX_INCLUDE_DEPTH:
                    raise place.error(f"includes are nested more than {MAX_INCLUDE_DEPTH} deep")
                self._includes += 1
                if self._includes > MAX_INCLUDES:
                    raise place.error(f"more than {MAX_INCLUDES} files are included")
                yield from self.lines(file, within, missing)

    def _included(
        self, pattern: str, by: Path, place: Place, missing: list[Place] | None
    ) -> list[Path]:
        names = [pattern.replace("%c", each) for each in self._spellings_of_name()]
        found: list[Path] = []
        for name in names:
            beside = [] if name.startswith("/") else sorted(glob.glob(name, root_dir=by.parent))
            found = found or [by.parent / each for each in beside]
            found = found or list(self._folder.matches(name).values())
        if missing is not None:
            here = [each for each in found if self._folder.followed(each)]
            if here != found or not (found or glob.has_magic(pattern)):
                missing.append(place)
            return here
        if not found and not glob.has_magic(pattern):
            raise place.error(
                f"it includes {names[0]}, which is not in {self._folder.root}",
                "Copy that file there, or comment the line out.",
            )
        return found

    def _spellings_of_name(self) -> list[str]:
        return [self._cluster_name.lower(), self._cluster_name]


def _whole_lines(path: Path, name: str) -> Iterator[tuple[Place, str]]:
    """Without comments, and with continued lines joined."""
    start, whole = None, ""
    for place, line in [*read_lines(path, name), (Place(name), "")]:
        start = start or place
        code = _BEFORE_COMMENT.findall(line)[0].rstrip()
        is_continued = (len(code) - len(code.rstrip("\\"))) % 2
        whole += code[:-1] if is_continued else code
        if not is_continued:
            if whole.strip():
                yield start, re.sub(r"\\(.)", r"\1", whole).replace("\xa0", " ").strip()
            start, whole = None, ""


def _row(line: str, place: Place) -> Row:
    """Its errors quote no value, which might be a password."""
    row: Row = {}
    position = 0
    while position < len(line):
        if not (pair := _PAIR.match(line, position)):
            word = re.findall(r"\s*([^\s=]*)", line[position:])[0][:40]
            what = f"what follows {list(row.values())[-1].key}" if row else ascii(word)
            raise place.error(
                f"{what} is not of the form Key=Value",
                'Put a value with blanks in "plain quotes", and start a comment with #.',
            )
        if (pair[3] or "").startswith('"'):
            raise place.error(
                f"the quotes of {pair[1]} are not closed before the next word",
                r"Close them, and write a # within them as \#.",
            )
        row[pair[1].lower()] = Setting(pair[1], (pair[2] or pair[3] or "").strip(), place)
        position = pair.end()
    return row
