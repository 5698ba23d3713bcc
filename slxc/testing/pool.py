"""The clusters of one pytest run."""

import secrets
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from slxc.cluster import Cluster, down, up
from slxc.cluster.record import record_of
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.paths import cache_dir
from slxc.spec import ClusterSpec


class ClusterPool:
    """One cluster for each distinct spec, all removed at the end.

    Each has a claim, a file that stays locked while its run lives. An unlocked claim marks a
    cluster whose run was killed, and the next run removes it.
    """

    def __init__(self) -> None:
        self._outcomes: dict[str, Cluster | SlxcError] = {}
        self._held_claims = ExitStack()
        self._to_remove: list[Path] = []

    def __enter__(self) -> Self:
        for claim in cache_dir("test-clusters").iterdir():
            # An engine that does not answer is reported by the first test that needs it.
            with suppress(Timeout, SlxcError), FileLock(claim, blocking=False):
                _remove(claim)
        return self

    def __exit__(self, *_: object) -> None:
        with self._held_claims:
            in_parallel(_remove, self._to_remove)

    def get(self, spec: ClusterSpec) -> Cluster:
        """A spec that failed to start fails again at once, rather than in every test slowly."""
        key = record_of(spec) + repr(spec.ready)
        if key not in self._outcomes:
            claim = cache_dir("test-clusters") / f"test-{secrets.token_hex(4)}"
            self._held_claims.enter_context(FileLock(claim))
            try:
                self._outcomes[key] = up(spec.model_copy(update={"name": claim.name}))
                self._to_remove.append(claim)
            except SlxcError as error:
                self._outcomes[key] = error
                with suppress(SlxcError):  # `up` keeps a cluster that only refused its first job
                    _remove(claim)
        if isinstance(outcome := self._outcomes[key], SlxcError):
            raise outcome
        return outcome


def _remove(claim: Path) -> None:
    down(claim.name)
    claim.unlink(missing_ok=True)
