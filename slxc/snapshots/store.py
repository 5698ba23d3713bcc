"""The snapshots that have labels."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from slxc.errors import SlxcError, suggest
from slxc.paths import cache_dir
from slxc.snapshots.file import opened

SUFFIX = ".slxc"
_LABEL = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,99}"


@dataclass(frozen=True)
class Snapshot:
    """One that was saved on this machine."""

    label: str | None
    path: Path
    cluster: str
    made: datetime
    size: int
    """In bytes."""
    host_folders: tuple[str, ...]
    """Those that the cluster had mounted. Their files are not in the snapshot."""


def described(path: Path, label: str | None) -> Snapshot:
    with opened(path) as file:
        index, size = file.index, path.stat().st_size
    return Snapshot(label, path, index.cluster, index.made, size, tuple(index.host_folders))


def path_of(label: str) -> Path:
    if not re.fullmatch(_LABEL, label):
        raise SlxcError(
            f"{label[:110]!r} cannot be a label",
            cure="Use up to 100 letters, digits, dots, - and _. For a file, write -o FILE.",
        )
    return cache_dir("snapshots") / f"{label}{SUFFIX}"


def labels() -> list[str]:
    paths = cache_dir("snapshots").glob(f"[!.]*{SUFFIX}")
    return [each.stem for each in sorted(paths, key=os.path.getmtime)]


def new_label(cluster: str) -> str:
    taken = labels()
    numbers = (re.fullmatch(rf"{cluster}-(\d+)", each) for each in taken)
    return f"{cluster}-{max((int(each[1]) for each in numbers if each), default=0) + 1}"


def all_snapshots() -> Iterator[Snapshot | SlxcError]:
    """The oldest first. One that cannot be read gives the reason."""
    for label in labels():
        try:
            yield described(path_of(label), label)
        except SlxcError as error:
            yield error


def latest_of(cluster: str) -> Snapshot:
    if own := [e for e in all_snapshots() if isinstance(e, Snapshot) and e.cluster == cluster]:
        return own[-1]
    raise SlxcError(f"{cluster} has no snapshot with a label", cure="Save one, or name a file.")


def find(source: str | os.PathLike[str] | Snapshot) -> Snapshot | Path:
    """A text is a label if there is such a one. A path may be anybody's file."""
    if isinstance(source, Snapshot):
        return source
    if isinstance(source, str) and source in labels():
        return described(path_of(source), source)
    if isinstance(source, str) and "/" not in source and not os.path.lexists(source):
        raise _unknown(source)
    return Path(source)


def remove(wanted: list[str]) -> None:
    """All of them or none."""
    for label in set(wanted).difference(labels()):
        raise _unknown(label)
    for label in wanted:
        path_of(label).unlink(missing_ok=True)


def _unknown(label: str) -> SlxcError:
    cure = suggest(label, labels()) if labels() else "`slxc snapshot save LABEL` makes one."
    return SlxcError(f"there is no snapshot {label!r}", cure=cure)
