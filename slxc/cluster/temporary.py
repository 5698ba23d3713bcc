"""Clusters that belong to one run of a program, and never outlive it for long.

Each has a claim, a file that stays locked while its run lives. An unlocked claim marks a cluster
whose run was killed, and the next run removes it.
"""

import secrets
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from slxc.cluster.lifecycle import down
from slxc.errors import SlxcError
from slxc.paths import cache_dir


class Claim:
    def __init__(self, prefix: str) -> None:
        self.name = f"{prefix}-{secrets.token_hex(4)}"
        self._path = cache_dir("test-clusters") / self.name
        self._lock = FileLock(self._path, thread_local=False)
        self._lock.acquire()

    def remove_cluster(self) -> None:
        """Unless it is kept."""
        try:
            if self._path.exists():
                _remove(self._path)
        finally:
            self._lock.release()

    def keep_cluster(self) -> None:
        self._path.unlink(missing_ok=True)
        self._lock.release()


def keep(cluster: str) -> None:
    """Beyond the end of its run. Any process may decide that."""
    (cache_dir("test-clusters") / cluster).unlink(missing_ok=True)


def remove_abandoned() -> None:
    for claim in cache_dir("test-clusters").iterdir():
        # An engine that does not answer is reported by whoever needs it first.
        with suppress(Timeout, SlxcError), FileLock(claim, blocking=False):
            _remove(claim)


def _remove(claim: Path) -> None:
    down(claim.name)
    claim.unlink(missing_ok=True)
