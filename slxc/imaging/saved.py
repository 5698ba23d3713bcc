"""Images in a file: an archive that `docker load` takes too, with an index of slxc's in front."""

import bz2
import gzip
import hashlib
import lzma
import os
import tarfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from typing import IO, Annotated, Any, cast

from pydantic import BaseModel, StringConstraints, ValidationError

from slxc import cache
from slxc.errors import SlxcError
from slxc.imaging import store
from slxc.imaging.recipe import Recipe
from slxc.layered import LayerFile, docker_archive, image_config, streamed_tar
from slxc.progress import Progress

FORMAT = 1
_INDEX = "slxc.json"
_LARGEST_INDEX = 1 << 20
_COMPRESSIONS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_CacheName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,200}$")]


class _Version(BaseModel):
    format: int


class _File(BaseModel):
    name: _CacheName
    """In the cache."""
    sha256: store.Sha256


class Index(_Version):
    image: str
    more_images: list[str] = []
    """Those of nodes with another Slurm or base image, which `docker load` leaves out."""
    architecture: str
    files: dict[str, _File]
    """By their names in the archive."""


def check_target(target: Path) -> None:
    """Before the build, which takes a while. Only an earlier save is overwritten."""
    if not target.parent.is_dir():
        raise SlxcError(f"there is no folder {target.parent}", cure="Make it, or name another.")
    if target.exists() and not (target.is_file() and _is_ours_or_empty(target)):
        raise SlxcError(
            f"{target} exists, and `slxc image save` did not write it",
            cure="Name another file, or remove that one first.",
        )


def _is_ours_or_empty(file: Path) -> bool:
    with _opened(file) as content:
        return content.read(len(_INDEX) + 1) in (b"", f"{_INDEX}\0".encode())


def save(
    target: Path,
    recipe: Recipe,
    layers: Sequence[LayerFile],
    others: Sequence[Path],
    more_images: Sequence[str] = (),
) -> None:
    """`others` are more files of the cache. The target appears whole or not at all."""
    config = image_config(recipe.architecture, [each.sha256 for each in layers], {})
    members = docker_archive(layers, config, [f"slxc-saved:{recipe.engine_name}"])
    known = {each.path: each.sha256 for each in layers}
    members |= {f"cache/{each.name}": each for each in others if each not in known}
    files = {
        member: _File(name=path.name, sha256=known.get(path) or LayerFile.of(path).sha256)
        for member, path in members.items()
        if isinstance(path, Path)
    }
    index = Index(
        format=FORMAT,
        image=recipe.engine_name,
        more_images=list(more_images),
        architecture=recipe.architecture,
        files=files,
    )
    unfinished = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with unfinished.open("wb") as file:
            file.writelines(streamed_tar({_INDEX: index.model_dump_json().encode(), **members}))
        unfinished.replace(target)
    except OSError as error:
        cure = "Name a file in a folder that you may write to, on a disk with room."
        raise SlxcError(f"cannot write {target}: {error.strerror}", cure=cure) from None
    finally:
        if unfinished.exists():
            unfinished.unlink()


def load(source: Path, architecture: str, progress: Progress) -> Index:
    """The cache changes only once all of the file has been read and checked."""
    name = f"load-{os.getpid()}"
    with cache.locked(name, progress), cache.scratch(name) as folder, _opened(source) as file:
        with _checked(source), _archive_in(file, source) as archive:
            index = _index_of(archive, source, architecture)
            progress.step(f"Loading {index.image}")
            lacking = dict(index.files)
            while member := archive.next():
                if (expected := lacking.get(member.name)) and member.isfile():
                    content = archive.extractfile(member)
                    if content and _copy(content, folder / expected.name) == expected.sha256:
                        del lacking[member.name]
        if lacking:
            raise _damaged(source)
        # Manifests last, since they vouch for the rest.
        for each in sorted(folder.iterdir(), key=lambda path: path.suffix == ".json"):
            each.rename(cache.cached_path(each.name))
    return index


@contextmanager
def _checked(source: Path) -> Iterator[None]:
    try:
        yield
    except (tarfile.TarError, EOFError, zlib.error, lzma.LZMAError):
        raise _damaged(source) from None
    except OSError as error:
        if error.errno:  # gzip and bz2 give none for bad data
            raise
        raise _damaged(source) from None


def _archive_in(file: BufferedReader, source: Path) -> tarfile.TarFile:
    try:
        return tarfile.open(fileobj=_plain(file), mode="r|", bufsize=1 << 16)
    except tarfile.TarError:
        raise _foreign(source) from None


def _plain(file: BufferedReader) -> IO[bytes]:
    """tarfile's own streams stop after the first of the parts that parallel compressors write."""
    for start, reader in _COMPRESSIONS.items():
        if file.peek(len(start)).startswith(start):
            return cast(IO[bytes], reader(file))
    return file


def _opened(source: Path) -> BufferedReader:
    try:
        return source.open("rb")
    except OSError as error:
        cure = "Name a file that `slxc image save` wrote."
        raise SlxcError(f"cannot read {source}: {error.strerror}", cure=cure) from None


def _index_of(archive: tarfile.TarFile, source: Path, architecture: str) -> Index:
    first = archive.next()
    if not (first and first.name == _INDEX and first.isfile() and first.size <= _LARGEST_INDEX):
        raise _foreign(source)
    content = archive.extractfile(first)
    assert content
    text = content.read()
    try:
        if (format := _Version.model_validate_json(text).format) > FORMAT:
            raise SlxcError(
                f"{source} has format {format}, and this slxc reads only up to {FORMAT}",
                cure="Upgrade slxc.",
            )
        index = Index.model_validate_json(text)
    except ValidationError:
        raise _damaged(source) from None
    if index.architecture != architecture:
        raise SlxcError(
            f"{source} has images for {index.architecture}, and the engine runs on {architecture}",
            cure=f"Save the file with --architecture={architecture}, or on such a machine.",
        )
    for each in index.files.values():
        # Other manifests trust a layer's name, so no file may put other content under it.
        if each.name.startswith("layer-") and each.name != store.archive_name(each.sha256):
            raise _damaged(source)
    return index


def _copy(content: IO[bytes], output: Path) -> str:
    """Gives its SHA-256."""
    sha256 = hashlib.sha256()
    with output.open("wb") as file:
        while chunk := content.read(1 << 20):
            sha256.update(chunk)
            file.write(chunk)
    return sha256.hexdigest()


def _foreign(source: Path) -> SlxcError:
    return SlxcError(
        f"{source} is not a file that `slxc image save` wrote",
        cure="Name such a file, as it is or compressed with gzip, bzip2 or xz. "
        "`slxc image add` takes images for jobs.",
    )


def _damaged(source: Path) -> SlxcError:
    return SlxcError(
        f"{source} is cut short or damaged, so nothing of it was loaded",
        cure="Copy it again, or write a new one with `slxc image save`.",
    )
