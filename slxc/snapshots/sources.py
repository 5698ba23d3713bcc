"""The files that a spec names, on their way into a snapshot and out of one."""

import os
import shutil
import tarfile
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import IO

from slxc.archive import Entry, digest, entries_of
from slxc.paths import cache_dir
from slxc.sandbox.sources import sources_in
from slxc.snapshots.file import Source
from slxc.spec import ClusterSpec

Key = tuple[str | int, ...]
_MOUNTED = ("mounts", "host")


def paths_in(spec: ClusterSpec) -> dict[Key, Path]:
    """Those whose files are copied or built, each by its key."""

    def walk(value: object, key: Key) -> Iterator[tuple[Key, Path]]:
        if isinstance(value, Path):
            yield key, value
        elif isinstance(value, Mapping | list | tuple):
            for part, each in value.items() if isinstance(value, Mapping) else enumerate(value):
                yield from walk(each, (*key, part))

    return dict(walk(spec.model_dump(exclude=set(_MOUNTED)), ()))


def collect(spec: ClusterSpec) -> tuple[list[Source], list[Entry]]:
    """Each lies in a folder that has its number."""
    sources, entries = [], []
    for number, (key, path) in enumerate(paths_in(spec).items()):
        own = _entries_of(key, path)
        sources.append(
            Source(key=list(key), origin=str(path), name=_name(path), digest=digest(own))
        )
        entries += [replace(each, path=f"{number}/{each.path}") for each in own]
    return sources, entries


def is_in_place(source: Source) -> bool:
    """A copy that another restore has made does not count, since it goes with that cluster."""
    origin = Path(source.origin)
    if not origin.exists() or origin.is_relative_to(cache_dir("clusters").resolve()):
        return False
    return digest(_entries_of(tuple(source.key), origin)) == source.digest


def _name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.name


def _entries_of(key: Key, path: Path) -> list[Entry]:
    name = _name(path)
    if not path.is_dir():
        headers = sorted(path.parent.glob("[!.]*.h")) if path.suffix == ".c" else []
        files = [path, *filter(Path.is_file, headers)]
        return [entry for each in files for entry in entries_of(each, each.name)]
    if key[0] == "files":
        return [Entry(name, mode=0o755), *entries_of(path, name)]
    found = sources_in(path, name)
    return [Entry(name, mode=0o755), *(each for each in found if not _dangles(each, path))]


def _dangles(entry: Entry, folder: Path) -> bool:
    inside = folder.joinpath(*Path(entry.path).parts[1:])
    return entry.link is not None and not inside.resolve().is_relative_to(folder.resolve())


def extract(archive: IO[bytes], sources: list[Source], folder: Path) -> list[Path]:
    """Gives the path of each. Raises ValueError for whatever would reach outside the folder."""
    folder, links, modes = folder.resolve(), {}, {}
    with tarfile.open(fileobj=archive, mode="r|") as tar:
        for member in tar:
            path = _inside(folder, member.name)
            path.parent.mkdir(parents=True, exist_ok=True)
            if member.issym():
                links[path] = member.linkname
                continue
            if member.isdir():
                path.mkdir(exist_ok=True)
            elif member.isreg() and (content := tar.extractfile(member)):
                with path.open("wb") as file:
                    shutil.copyfileobj(content, file)
            else:
                raise ValueError(f"{member.name!r} is not a file, a folder or a link")
            modes[path] = member.mode | (0o700 if member.isdir() else 0)
    for path, mode in modes.items():
        path.chmod(mode)
    # Last, so that nothing is written through one. A folder in its place is an error.
    for path, target in links.items():
        path.symlink_to(target)
    paths = [_inside(folder, f"{number}/{each.name}") for number, each in enumerate(sources)]
    # slxc copies a link in [[files]] as it is, and follows any other.
    as_they_are = [
        path for path, each in zip(paths, sources, strict=True) if each.key[0] == "files"
    ]
    for link in links:
        is_followed = not any(map(link.parent.is_relative_to, as_they_are))
        own = folder / link.relative_to(folder).parts[0]
        if is_followed and not Path(os.path.realpath(link)).is_relative_to(own):
            raise ValueError(f"the link {str(link.relative_to(folder))!r} leads out of it")
    return paths


def _inside(folder: Path, name: str) -> Path:
    if name.startswith("/") or ".." in name.split("/"):
        raise ValueError(f"{name!r} lies outside it")
    return folder / name
