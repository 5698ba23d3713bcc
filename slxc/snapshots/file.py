"""A snapshot's file: a zip archive, whose table of contents at the end shows that it is whole."""

import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any, Literal
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from pydantic import BaseModel, ValidationError

from slxc.errors import SlxcError
from slxc.spec.values import ClusterName

FORMAT = 1
SOURCES, SHARED, DATA, IMAGES = "sources.tar", "shared.tar.zst", "data.tar.zst", "images.tar"
_INDEX = "slxc-snapshot.json"
_LARGEST_INDEX = 16 << 20

Kind = Literal["copy", "code", "package", "installed"]


class _Version(BaseModel):
    format: int


class Source(BaseModel):
    """A file or folder that the spec names."""

    key: list[str | int]
    kind: Kind
    origin: str
    """Its path on the machine that saved it."""
    name: str
    digest: str


class Index(_Version):
    cluster: ClusterName
    made: datetime
    architecture: str
    spec: dict[str, Any]
    """The keys of cluster.toml, but for the next two, which another machine may not have."""
    mounts: list[dict[str, Any]]
    host: dict[str, Any] | None
    sources: list[Source]
    images: list[str]
    """Their names, which are hashes of their inputs."""
    users: dict[str, int]
    groups: dict[str, int]
    host_folders: list[str]
    """Those that were mounted, and are left out."""
    is_broken: bool
    """Whether a daemon was not running. It may then be unable to."""


def member_of(node: str) -> str:
    return f"nodes/{node}.tar.zst"


def write(target: Path, index: Index, members: Mapping[str, Path]) -> None:
    """The target appears whole or not at all. Only its owner may read it, as it has the homes."""
    unfinished = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        unfinished.touch(0o600)
        with ZipFile(unfinished, "w") as archive:
            archive.writestr(_INDEX, index.model_dump_json(indent=2))
            for name, path in members.items():
                archive.compression = ZIP_DEFLATED if name == SOURCES else ZIP_STORED
                with path.open("rb") as given, archive.open(name, "w", force_zip64=True) as member:
                    shutil.copyfileobj(given, member, 1 << 20)
        unfinished.replace(target)
    except OSError as error:
        cure = "Name a file in a folder that you may write to, on a disk with room."
        raise SlxcError(f"cannot write {target}: {error.strerror}", cure=cure) from None
    finally:
        if unfinished.exists():
            unfinished.unlink()


class SnapshotFile:
    def __init__(self, path: Path, archive: ZipFile) -> None:
        self.path, self._archive = path, archive
        if not self.has(_INDEX) or archive.getinfo(_INDEX).file_size > _LARGEST_INDEX:
            raise _foreign(path)
        with self._reading():
            text = archive.read(_INDEX)
            if (format := _Version.model_validate_json(text).format) > FORMAT:
                brief = f"{path} has format {format}, and this slxc reads only up to {FORMAT}"
                raise SlxcError(brief, cure="Upgrade slxc.")
            self.index = Index.model_validate_json(text)

    def has(self, member: str) -> bool:
        return member in self._archive.namelist()

    def check(self) -> None:
        """Reads all of it."""
        with self._reading():
            if self._archive.testzip() or not all(map(self.has, (SOURCES, SHARED, DATA))):
                raise Damaged(self.path)

    def open(self, member: str) -> IO[bytes]:
        return self._archive.open(member)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        # zipfile raises RuntimeError for a password, and for a compression that it lacks.
        except (BadZipFile, EOFError, OSError, RuntimeError, ValidationError, zlib.error):
            raise Damaged(self.path) from None


@contextmanager
def opened(path: Path) -> Iterator[SnapshotFile]:
    try:
        file = path.open("rb")
    except OSError as error:
        cure = "Name a file that `slxc snapshot save` wrote, or a label from `slxc snapshot ls`."
        raise SlxcError(f"cannot read {path}: {error.strerror}", cure=cure) from None
    with file:
        is_ours = _INDEX.encode() in file.read(100)
        try:
            archive = ZipFile(file)
        except (BadZipFile, NotImplementedError, OSError, ValueError):
            raise (Damaged(path) if is_ours else _foreign(path)) from None
        yield SnapshotFile(path, archive)


class Damaged(SlxcError):
    def __init__(self, path: Path, details: str = "") -> None:
        super().__init__(
            f"{path} is cut short or damaged, so nothing was changed",
            details=details,
            cure="Copy it again, or write a new one with `slxc snapshot save`.",
        )


def _foreign(path: Path) -> SlxcError:
    return SlxcError(
        f"{path} is not a file that `slxc snapshot save` wrote",
        cure="Name such a file. If it was packed for its download, unpack it first.",
    )
