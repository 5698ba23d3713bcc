"""Waits for a source to be saved."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from slxc import paths
from slxc.nodes.installation import GUEST
from slxc.sandbox.sources import folders_in, is_source

_QUIET_MS, _LOOK_MS = 30, 100
# Any other file among tests may be their own output, and would run them again for ever.
_OF_TESTS = (".py", ".toml", ".ini", ".cfg")


def saves(watched: Sequence[Path], tests: Sequence[Path]) -> Iterator[list[Path]]:
    """Yields nothing changed once it is watching, and then the files of each save.

    What is saved while the caller is at work comes next.
    """
    sources = {each.resolve() for each in [*watched, *([GUEST] if paths.IS_CHECKOUT else [])]}
    named = sources | {each.resolve() for each in tests}
    trees = set(filter(Path.is_dir, named))
    files = named - trees
    with_headers = {each.parent for each in files if each.suffix == ".c"}

    def matters(path: Path) -> bool:
        if path in files or (path.suffix == ".h" and path.parent in with_headers):
            return True
        return any(
            all(map(is_source, path.relative_to(tree).parts))
            and (tree in sources or path.suffix in _OF_TESTS or path.is_dir())
            for tree in trees.intersection(path.parents)
        )

    # A file's folder, since an editor may save by renaming.
    changes = _changes({each.parent for each in files}, trees, matters)
    yield next(changes)
    yield from filter(None, changes)


def _changes(
    folders: set[Path], trees: set[Path], matters: Callable[[Path], bool]
) -> Iterator[list[Path]]:
    """Yields at short intervals, and only while each folder that exists is watched."""
    from watchfiles import Change, watch

    changed: set[Path] = set()
    while True:
        with suppress(FileNotFoundError), _noticing_swaps(folders | trees) as swapped:
            # Not recursively, since a plugin may lie in a home, and a tree may hold a venv.
            watched = folders.union(*map(folders_in, filter(Path.is_dir, trees)))
            for events in watch(
                *filter(Path.is_dir, watched),
                watch_filter=lambda _, name: matters(Path(name)),
                recursive=False,
                step=_QUIET_MS,
                rust_timeout=_LOOK_MS,
                yield_on_timeout=True,
            ):
                added = (Path(name) for how, name in events if how == Change.added)
                unwatched = {*swapped(), *filter(Path.is_dir, added)}
                changed |= {Path(name) for _, name in events} | unwatched
                if unwatched:
                    break
                yield sorted(changed)
                changed = set()


@contextmanager
def _noticing_swaps(folders: Collection[Path]) -> Iterator[Callable[[], list[Path]]]:
    """Gives those that have gone, come or been replaced since, as by a switch of branches."""

    def inode(folder: Path) -> int | None:
        return folder.stat().st_ino if folder.is_dir() else None

    with ExitStack() as held:
        before = {}
        for folder in filter(Path.is_dir, folders):
            # While it is open, its number cannot go to its successor.
            held.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            before[folder] = os.fstat(descriptor).st_ino
        yield lambda: [each for each in folders if inode(each) != before.get(each)]
