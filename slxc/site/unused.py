"""Names the files of the site's folder that had no part in the cluster."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from slxc.site.draft import Draft, Place
from slxc.site.folder import SiteFolder
from slxc.site.secrets import is_secret_file

_MOST_OF_AN_UNUSED_FOLDER, _MOST_OF_A_FOLDER = 5, 20


def report_unused(folder: SiteFolder, draft: Draft) -> None:
    in_use = {each for path in folder.used for each in (path, *path.parents)}
    unused = [path for path in folder.files if path not in in_use]
    secrets = {path for path in unused if is_secret_file(path.name)}
    groups = {
        "no setting or script that was kept names it": [e for e in unused if e not in secrets],
        "keys and passwords are never copied": sorted(secrets),
    }
    for reason, paths in groups.items():
        for subject in _summary(folder.root, paths, in_use, folder):
            draft.add_outcome("Unused", Place(""), subject, reason)


def _summary(top: Path, paths: list[Path], in_use: set[Path], folder: SiteFolder) -> Iterator[str]:
    """`paths` lie below `top`. A crowd of them gets one line, with its number."""
    entries: dict[str, list[Path]] = defaultdict(list)
    depth = len(top.parts)
    for path in paths:
        entries[path.parts[depth]].append(path)
    left_out = 0
    for index, (name, below) in enumerate(sorted(entries.items())):
        entry = top / name
        if index >= _MOST_OF_A_FOLDER:
            left_out += len(below)
        elif entry in in_use:
            yield from _summary(entry, below, in_use, folder)
        elif len(below) > _MOST_OF_AN_UNUSED_FOLDER:
            yield f"{folder.name(entry)}/, with {len(below)} files"
        else:
            yield from map(folder.name, below)
    if left_out:
        yield f"{left_out} more in {folder.name(top)}/"
