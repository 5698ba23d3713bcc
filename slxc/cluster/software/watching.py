"""Waits for a source to be saved."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from slxc import paths
from slxc.cluster.software.code import Code
from slxc.cluster.software.parts import GUEST
from slxc.cluster.software.sources import is_source

_QUIET_MS = 30


def saves(code: Code, more: Sequence[Path]) -> Iterator[list[Path]]:
    """Yields nothing changed once it is watching, and then the files of each save.

    What is saved while the caller is at work comes next.
    """
    from watchfiles import watch

    sources = [*code.sources, *more, *([GUEST] if paths.IS_CHECKOUT else [])]
    trees = {each.resolve() for each in sources if each.is_dir()}
    files = {each.resolve() for each in sources} - trees
    with_headers = {each.parent for each in files if each.suffix == ".c"}

    def matters(_: object, name: str) -> bool:
        path = Path(name)
        if path in files or (path.suffix == ".h" and path.parent in with_headers):
            return True
        inside = (path.relative_to(tree).parts for tree in trees if tree in path.parents)
        return any(all(map(is_source, parts)) for parts in inside)

    has_begun = False
    while True:
        # A file's folder, since an editor may save by renaming. One at a time, not recursively,
        # since a plugin may lie in a home, and a tree may hold a virtual environment.
        folders = {each.parent for each in files}.union(*map(_folders_in, trees))
        for changes in watch(
            *folders,
            watch_filter=matters,
            recursive=False,
            step=_QUIET_MS,
            rust_timeout=_QUIET_MS if not has_begun else 5000,
            yield_on_timeout=True,
        ):
            changed = sorted({Path(name) for _, name in changes})
            if changed or not has_begun:
                has_begun = True
                yield changed
            if any(each.is_dir() and each not in folders for each in changed):
                break


def _folders_in(tree: Path) -> Iterator[Path]:
    yield tree
    for each in tree.iterdir():
        if each.is_dir() and not each.is_symlink() and is_source(each.name):
            yield from _folders_in(each)
