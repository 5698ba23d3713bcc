"""Doing one thing to many nodes."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Engines are bound by CPU: more threads gain nothing, and make Docker's removals unreliable.
_THREADS = 6


def in_parallel(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """On an error or Ctrl-C, what has begun finishes first, so that a clean-up misses nothing."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(action, items))
