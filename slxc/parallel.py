"""Doing several things at once."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from itertools import count
from threading import Thread
from typing import TypeVar

from slxc.progress import Progress

T = TypeVar("T")
R = TypeVar("R")

# Engines are bound by CPU: more threads gain nothing, and make Docker's removals unreliable.
_THREADS = 6
_SECONDS_TO_STOP = 10


def in_parallel(action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """On an error or Ctrl-C, what has begun finishes first, so that a clean-up misses nothing."""
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(pool.map(action, items))


def in_thread(outcome: Future[R], action: Callable[[], R]) -> Future[R]:
    """Not in a pool, whose threads would keep the interpreter from exiting."""

    def act() -> None:
        with suppress(InvalidStateError):  # somebody has given it up
            try:
                outcome.set_result(action())
            except BaseException as error:
                outcome.set_exception(error)

    Thread(target=act, daemon=True).start()
    return outcome


@contextmanager
def in_background(
    action: Callable[[], R], *, stop: Callable[[], None] | None = None
) -> Iterator[Future[R]]:
    """Waited for at the end of the block. If that fails, `stop` asks it to clean up and end."""
    outcome = in_thread(Future(), action)
    try:
        yield outcome
    except BaseException:
        if stop:
            stop()
            wait([outcome], _SECONDS_TO_STOP)
        raise
    outcome.result()


def counted(action: Callable[[T], R], items: Sequence[T], progress: Progress) -> list[R]:
    """As `in_parallel`, with a progress bar."""
    done = count(1)

    def act(item: T) -> R:
        result = action(item)
        progress.count(next(done), len(items))
        return result

    return in_parallel(act, items)
