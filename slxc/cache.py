"""Files that are expensive to make, kept under a name that holds a hash of their inputs."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from slxc.paths import cache_dir, earlier_cache_dir
from slxc.progress import Progress


@contextmanager
def locked(name: str, progress: Progress) -> Iterator[None]:
    """Exclude this user's other slxc processes. The lock ends with the process, however it ends."""
    lock = _lock(name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        progress.step(f"Waiting for another slxc that is working on {name}")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def cached_path(name: str) -> Path:
    path = cache_dir("built") / name
    if (earlier := earlier_cache_dir("built")) and (earlier / name).is_file():
        _link_once(path, earlier / name)
    return path


def cached(name: str, make: Callable[[Path], None], progress: Progress) -> Path:
    """The cached file `name`. It appears whole or not at all, and racing callers make it once."""
    path = cached_path(name)
    if not path.exists():
        with locked(name, progress):
            if not path.exists():
                with scratch(name) as folder:
                    make(folder / name)
                    (folder / name).rename(path)
    # Never a link, which a caller might pack in place of the file.
    return path.resolve() if path.is_symlink() else path


def prune(keep: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
    """Delete cached files, and what killed builds left. Yields each name with its size."""
    leftovers = list(cache_dir("partial").iterdir())
    unwanted = [path for path in cache_dir("built").iterdir() if not keep(path.name)]
    for path in leftovers + unwanted:
        try:
            with _lock(path.name).acquire(blocking=False):
                size = _delete(path)
        except (Timeout, FileNotFoundError):
            continue  # being built just now, or finished since we looked
        yield path.name, size


@contextmanager
def scratch(name: str) -> Iterator[Path]:
    """A folder from which files can be moved into the cache. Hold the lock of that name."""
    attempts = cache_dir(f"partial/{name}")
    try:
        # A folder of its own, since the build of a killed slxc may not have ended yet.
        yield Path(mkdtemp(dir=attempts))
    finally:
        shutil.rmtree(attempts, ignore_errors=True)


def _link_once(path: Path, earlier: Path) -> None:
    """Only the link is slxc's to delete. It does not come back, so that a new build can follow."""
    if not (linked := cache_dir("linked") / path.name).exists():
        with suppress(FileExistsError):
            path.symlink_to(os.path.relpath(earlier.resolve(), path.parent.resolve()))
        linked.touch()


def _delete(path: Path) -> int:
    """Gives the bytes that this frees. A link goes, and not what it leads to."""
    if path.is_symlink() or not path.is_dir():
        size = path.lstat().st_size
        path.unlink()
    else:
        size = sum(each.lstat().st_size for each in path.rglob("*") if each.is_file())
        shutil.rmtree(path)
    return size


def _lock(name: str) -> FileLock:
    return FileLock(cache_dir("locks") / name)
