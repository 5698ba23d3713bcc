"""Commands that change a cluster exclude each other, and know when the last one was killed."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from slxc.cache import locked
from slxc.paths import cache_dir, relay_socket
from slxc.progress import Progress

# An engine finishes the requests of a client that is gone, and offers no way to ask for them.
_LAST_REQUESTS = 2


def cluster_lock(cluster: str, progress: Progress) -> AbstractContextManager[None]:
    return locked(f"cluster-{cluster}", progress)


@contextmanager
def changing(cluster: str, progress: Progress) -> Iterator[bool]:
    """Holds the cluster's lock. Gives whether the cluster may still be changing by itself."""
    with cluster_lock(cluster, progress):
        mark = cache_dir("unfinished") / cluster
        if follows_a_kill := mark.exists():
            time.sleep(_LAST_REQUESTS)
        mark.touch()
        relay_socket(cluster).unlink(missing_ok=True)
        try:
            yield follows_a_kill
        finally:
            relay_socket(cluster).unlink(missing_ok=True)  # it would remember the cluster as it was
            mark.unlink(missing_ok=True)
