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
from slxc.sandbox.requirements import has_requirements
from slxc.sandbox.sources import sources_in
from slxc.snapshots.file import Kind, Source
from slxc.spec import ClusterSpec, Plugin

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
        own = _entries_of(kind := _kind_of(key, spec), path)
        sources.append(
            Source(key=list(key), kind=kind, origin=str(path), name=_name(path), digest=digest(own))
        )
        entries += [replace(each, path=f"{number}/{each.path}") for each in own]
    return sources, entries


def is_in_place(source: Source) -> bool:
    return _is_users(source) and not is_edited(source)


def is_edited(source: Source) -> bool:
    if not _is_users(source):
        return False
    return digest(_entries_of(source.kind, Path(source.origin))) != source.digest


def _is_users(source: Source) -> bool:
    """A copy that another restore has made does not count, since it goes with that cluster."""
    origin = Path(source.origin)
    return origin.exists() and not origin.is_relative_to(cache_dir("clusters").resolve())


def _kind_of(key: Key, spec: ClusterSpec) -> Kind:
    if key[0] == "plugins" and spec.plugins[int(key[1])].language == "Python":
        return "package"
    return "copy" if key[0] == "files" else "installed" if key[0] == "enroot" else "code"


def _name(path: Path) -> str:
    return path.resolve().name if path.is_dir() else path.name


def _entries_of(kind: Kind, path: Path) -> list[Entry]:
    """Only those that slxc uses, since the folder may be a whole project."""
    name = _name(path)
    if not path.is_dir():
        headers = sorted(path.parent.glob("[!.]*.h")) if path.suffix == ".c" else []
        return _files([path, *headers], "")
    return [Entry(name, mode=0o755), *_in_folder(kind, path, name)]


def _in_folder(kind: Kind, path: Path, name: str) -> Iterator[Entry]:
    if kind == "copy":
        yield from entries_of(path, name)
    elif kind == "installed":
        yield from _files(sorted(path.glob("enroot*.deb")), f"{name}/")
        for each in filter(Path.is_dir, (path / "usr", path / "etc")):
            yield from entries_of(each, f"{name}/{each.name}")
    elif kind == "package" and not (path / "__init__.py").is_file():
        package = Plugin.model_construct(source=path).python_source
        yield from _code(package, f"{name}/{package.name}")
        yield from _files([path / "pyproject.toml"], f"{name}/")
        if has_requirements(path):
            outside = (
                e for e in _code(path, name) if not e.path.startswith(f"{name}/{package.name}/")
            )
            yield from (each for each in outside if each.path.endswith((".txt", ".whl")))
    else:
        yield from _code(path, name)


def _files(paths: list[Path], folder: str) -> list[Entry]:
    found = filter(Path.is_file, paths)
    return [entry for each in found for entry in entries_of(each, folder + each.name)]


def _code(folder: Path, target: str) -> Iterator[Entry]:
    """Without the links that would lead out of a copy."""
    for entry in sources_in(folder, target):
        end = os.path.realpath(folder / Path(entry.path).relative_to(target))
        if not entry.link or (Path(end).is_relative_to(folder.resolve()) and entry.link[0] != "/"):
            yield entry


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
    # slxc copies a link in these as it is, and follows any other.
    below = {"files": [""], "enroot": ["usr", "etc"]}
    as_they_are = [
        path / inner
        for path, each in zip(paths, sources, strict=True)
        for inner in below.get(str(each.key[0]), [])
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
