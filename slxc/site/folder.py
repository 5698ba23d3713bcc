"""The copy of a site's files. Nothing outside it is read."""

import glob
import os
import posixpath
from functools import cached_property
from pathlib import Path, PurePosixPath

from slxc.errors import SlxcError
from slxc.site.draft import FILES_FOLDER, Place
from slxc.spec import DEFAULT_FILE

MAX_FILE_SIZE = 4 << 20
SLURM_FOLDER = "/etc/slurm"
_LAYOUTS = (".", "slurm", "etc/slurm", "slurm-llnl", "etc/slurm-llnl", "etc")
_CONFIGURATION_FOLDERS = ("slurm", "slurm-llnl", "etc")
_START_SIZE = 16 << 10


def read_bytes(path: Path, place: Place, limit: int = MAX_FILE_SIZE) -> bytes:
    with path.open("rb") as file:
        content = file.read(limit + 1)
    if len(content) > limit:
        raise place.error(f"it is larger than the limit of {limit >> 20} MiB")
    return content


def read_lines(path: Path, name: str, limit: int = MAX_FILE_SIZE) -> list[tuple[Place, str]]:
    """A comment may be in any encoding."""
    text = read_bytes(path, Place(name), limit).decode("utf-8-sig", "replace")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Place(name, line).error("this is not UTF-8 text", "Save it as UTF-8.")
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    return [(Place(name, number), line) for number, line in enumerate(lines, 1)]


class SiteFolder:
    def __init__(self, source: Path) -> None:
        """`source` is a folder, or a slurm.conf by any name."""
        self.used: set[Path] = set()
        """What was read, copied, or reported on."""
        self._is_whole = source.is_dir()
        self.root = source.resolve() if source.is_dir() else source.resolve().parent
        self.slurm_conf = self._slurm_conf_in(source) if source.is_dir() else source.resolve()

    @cached_property
    def files(self) -> list[Path]:
        """A folder that is not entered stands for what it holds.

        A slurm.conf that was given by itself may lie in a home folder, so none beside it is.
        """
        own = {Path.cwd() / FILES_FOLDER, Path.cwd() / DEFAULT_FILE}
        found: list[Path] = []
        for top, folders, names in os.walk(self.root):
            entered = [
                each
                for each in folders
                if self._is_whole
                and each != ".git"
                and not os.path.islink(f"{top}/{each}")
                and os.access(f"{top}/{each}", os.R_OK | os.X_OK)
                and Path(top, each) not in own
            ]
            found += (Path(top, each) for each in {*names, *folders}.difference(entered))
            folders[:] = entered
        return sorted(set(found) - own)

    def start_of(self, path: Path) -> str:
        """Enough to tell what a file is. Empty for one that cannot be read."""
        try:
            if not ((real := self.followed(path)) and real.is_file()):
                return ""
            with real.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(_START_SIZE)
        except OSError:
            return ""

    def mark_used(self, path: Path) -> None:
        self.used |= {Path(os.path.normpath(path)), self.followed(path) or path}

    def name(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def matches(self, pattern: str) -> dict[str, Path]:
        """What the copy has of a path or glob at the site, by each match's path at the site.

        /opt/slurm/etc/a.sh may be opt/slurm/etc/a.sh here, or slurm/etc/a.sh, and so on to a.sh.
        """
        path = PurePosixPath(posixpath.normpath(posixpath.join(SLURM_FOLDER, pattern)))
        parts = path.parts[1:]
        for start, first in enumerate(parts):
            above = PurePosixPath("/", *parts[:start])
            # What is left of prolog.d/* must not match every file.
            if glob.has_magic(first) and above.name not in _CONFIGURATION_FOLDERS:
                break
            for base in (self.slurm_conf.parent, self.root):
                if found := sorted(glob.glob("/".join(parts[start:]), root_dir=base)):
                    return {str(above / each): base / each for each in found}
        return {}

    def followed(self, path: Path) -> Path | None:
        """Where its links lead, if that is in the copy. They may name paths at the site."""
        candidates = [path]
        if path.is_symlink() and (target := os.readlink(path)).startswith("/"):
            candidates += self.matches(glob.escape(target)).values()
        real = (Path(os.path.realpath(each)) for each in candidates)
        return next(
            (each for each in real if each.is_relative_to(self.root) and each.exists()), None
        )

    def file(self, pattern: str) -> Path | None:
        """The first match, for a file that the site need not have."""
        for path in self.matches(pattern).values():
            return self.require(path, Place(self.name(path)))
        return None

    def require(self, path: Path, place: Place) -> Path:
        if not (real := self.followed(path)):
            raise place.error(
                f"{self.name(path)} leads out of {self.root}, or nowhere",
                "Copy the site's folder with `cp -rL`, which follows links.",
            )
        if not real.is_file():
            raise place.error(f"{self.name(path)} is not a file")
        self.mark_used(path)
        return real

    def _slurm_conf_in(self, source: Path) -> Path:
        for layout in _LAYOUTS:
            if os.path.lexists(path := self.root / layout / "slurm.conf"):
                self.slurm_conf = path
                self.require(path, Place(self.name(path)))
                return path
        raise SlxcError(
            f"{source} has no slurm.conf",
            cure="Give a copy of /etc/slurm, the configuration file itself, or a batch script.",
        )
