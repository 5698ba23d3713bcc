"""Files that are expensive to make, kept under a name that holds a hash of their inputs."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

from filelock import FileLock, Timeout

from slxc.paths import cache_dir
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
    return cache_dir("built") / name


def cached(name: str, make: Callable[[Path], None], progress: Progress) -> Path:
    """The cached file `name`. It appears whole or not at all, and racing callers make it once."""
    path = cached_path(name)
    if path.exists():
        return path
    with locked(name, progress):
        if not path.exists():
            attempts = cache_dir(f"partial/{name}")
            try:
                # A folder of its own, since the build of a killed slxc may not have ended yet.
                output = Path(mkdtemp(dir=attempts), name)
                output.parent.chmod(0o755)
                make(output)
                output.rename(path)
            finally:
                shutil.rmtree(attempts, ignore_errors=True)
    return path


def prune(keep: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
    """Delete cached files, and what killed builds left. Yields each name with its size."""
    leftovers = list(cache_dir("partial").iterdir())
    unwanted = [path for path in cache_dir("built").iterdir() if not keep(path.name)]
    for path in leftovers + unwanted:
        try:
            with _lock(path.name).acquire(blocking=False):
                files = (
                    [each for each in path.rglob("*") if each.is_file()]
                    if path.is_dir()
                    else [path]
                )
                size = sum(file.stat().st_size for file in files)
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        except (Timeout, FileNotFoundError):
            continue  # being built just now, or finished since we looked
        yield path.name, size


def _lock(name: str) -> FileLock:
    return FileLock(cache_dir("locks") / name)
