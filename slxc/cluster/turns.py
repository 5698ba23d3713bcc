"""Commands that change a cluster take turns, and know when the last one was killed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from slxc.cache import locked
from slxc.paths import cache_dir
from slxc.progress import Progress

# An engine finishes the requests of a client that is gone, and offers no way to ask for them.
_LAST_REQUESTS = 2


@contextmanager
def turn(cluster: str, progress: Progress) -> Iterator[bool]:
    """Gives whether the cluster may still be changing by itself."""
    with locked(f"cluster-{cluster}", progress):
        mark = cache_dir("unfinished") / cluster
        if follows_a_kill := mark.exists():
            time.sleep(_LAST_REQUESTS)
        mark.touch()
        try:
            yield follows_a_kill
        finally:
            mark.unlink(missing_ok=True)
