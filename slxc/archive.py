"""Files on their way into a node or an image."""

import hashlib
import io
import os
import stat
import tarfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile
from typing import IO

from slxc.errors import SlxcError


@dataclass(frozen=True)
class Entry:
    """A file, given as its bytes or a host path; a symbolic link; or, with neither, a folder."""

    path: str
    content: bytes | Path | None = None
    link: str | None = None
    mode: int = 0o644
    uid: int = 0
    gid: int = 0

    @property
    def is_folder(self) -> bool:
        return self.content is None and self.link is None

    def open(self) -> IO[bytes]:
        if isinstance(self.content, Path):
            return self.content.open("rb")
        return io.BytesIO(self.content or b"")

    def in_memory(self) -> "Entry":
        if isinstance(self.content, Path):
            return replace(self, content=self.content.read_bytes())
        return self


def entries_of(source: Path, target: str, *, with_folder: bool = False) -> Iterator[Entry]:
    """A host file or folder, with its modes, as it will be at `target`.

    A folder's own mode is left out unless asked for, lest a private one land on /etc and close it.
    """
    if not source.is_dir():
        yield _entry(source.resolve(), target)
        return
    children = sorted(source.iterdir())
    if with_folder:
        yield _entry(source.resolve(), target)
    elif not children:
        yield Entry(target, mode=0o755)
    for child in children:
        yield from _walk(child, PurePosixPath(target, child.name))


def _walk(source: Path, target: PurePosixPath) -> Iterator[Entry]:
    yield _entry(source, str(target))
    if source.is_dir() and not source.is_symlink():
        for child in sorted(source.iterdir()):
            yield from _walk(child, target / child.name)


def _entry(source: Path, target: str) -> Entry:
    mode = source.lstat().st_mode
    if stat.S_ISLNK(mode):
        return Entry(target, link=os.readlink(source), mode=0o777)
    if not (stat.S_ISDIR(mode) or stat.S_ISREG(mode)):
        raise SlxcError(
            f"{source} is not a file, a folder or a link",
            cure="Move it out of what is being copied.",
        )
    return Entry(target, source if stat.S_ISREG(mode) else None, mode=stat.S_IMODE(mode))


def pack(entries: Iterable[Entry]) -> IO[bytes]:
    """A tar archive of the entries, to be unpacked at / and closed by the caller."""
    packed = SpooledTemporaryFile(max_size=8 << 20)  # noqa: SIM115
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for entry in entries:
            header = tarfile.TarInfo(entry.path.lstrip("/"))
            header.mode, header.uid, header.gid = entry.mode, entry.uid, entry.gid
            header.mtime = int(time.time())
            if entry.link is not None:
                header.type, header.linkname = tarfile.SYMTYPE, entry.link
            elif entry.is_folder:
                header.type = tarfile.DIRTYPE
            with entry.open() as content:
                header.size = content.seek(0, os.SEEK_END)
                content.seek(0)
                tar.addfile(header, content)
    packed.seek(0)
    return packed


def unpack(packed: IO[bytes]) -> Iterator[Entry]:
    """The entries of a small archive, read into memory."""
    with tarfile.open(fileobj=packed) as tar:
        for header in tar:
            content = tar.extractfile(header) if header.isfile() or header.islnk() else None
            yield Entry(
                f"/{header.name}",
                content.read() if content else None,
                header.linkname if header.issym() else None,
                stat.S_IMODE(header.mode),
                header.uid,
                header.gid,
            )


def digest(entries: Iterable[Entry], *facts: str) -> str:
    """A short hash of the entries' names, modes and contents, and of any other facts."""
    total = hashlib.sha256(repr(facts).encode())
    for entry in entries:
        with entry.open() as content:
            content_hash = hashlib.file_digest(content, "sha256").hexdigest()  # type: ignore[call-overload]
        total.update(repr((entry.path, entry.link, entry.mode, content_hash)).encode())
    return total.hexdigest()[:16]
