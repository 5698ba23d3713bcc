"""Doing one thing to many nodes."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from typing import TypeVar

from slxc.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

# Engines are bound by CPU: more threads gain nothing, and make Docker's removals unreliable.
_THREADS = 6


def in_parallel(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """On an error or Ctrl-C, what has begun finishes first, so that a clean-up misses nothing."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(action, items))


def counted(action: Callable[[T], R], items: Sequence[T], progress: Progress) -> list[R]:
    """As `in_parallel`, with a progress bar."""
    done = count(1)

    def act(item: T) -> R:
        result = action(item)
        progress.count(next(done), len(items))
        return result

    return in_parallel(act, items)
