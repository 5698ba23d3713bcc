"""The clusters of one pytest run."""

import secrets
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import pytest
from filelock import FileLock, Timeout

from slxc.cluster import Cluster, attach, down, up
from slxc.cluster.record import differences, record_of
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.paths import cache_dir
from slxc.spec import ClusterSpec
from slxc.testing.coverage import collect, measured
from slxc.testing.marker import keys_for, spec_for


class ClusterPool:
    """One cluster for each distinct spec, removed once no later test asks for it.

    Each has a claim, a file that stays locked while its run lives. An unlocked claim marks a
    cluster whose run was killed, and the next run removes it.
    """

    def __init__(self, tests: Sequence[pytest.Item], running: str | None) -> None:
        self._running = running
        self._specs: dict[str, ClusterSpec] = {}
        self._outcomes: dict[str, Cluster | SlxcError] = {}
        self._held_claims = ExitStack()
        self._claims: dict[str, Path] = {}
        self._places = {test: place for place, test in enumerate(tests)}
        self._last_uses: dict[str, int] = {}
        for test, place in self._places.items():
            if "slxc_cluster" in getattr(test, "fixturenames", ()):
                with suppress(SlxcError, OSError):  # the test itself will report it
                    self._last_uses[_key(spec_for(test))] = place

    def __enter__(self) -> Self:
        for claim in cache_dir("test-clusters").iterdir():
            # An engine that does not answer is reported by the first test that needs it.
            with suppress(Timeout, SlxcError), FileLock(claim, blocking=False):
                _remove(claim)
        return self

    def __exit__(self, *_: object) -> None:
        with self._held_claims:
            try:
                for key in self._claims:
                    self._collect_coverage(key)
            finally:
                in_parallel(_remove, self._claims.values())

    def get(self, test: pytest.Item) -> Cluster:
        """A spec that failed to start fails again at once, rather than in every test slowly."""
        spec = spec_for(test)
        if users_own := self._users_own(test, spec):
            return users_own
        if (key := _key(spec)) not in self._outcomes:
            self._remove_those_last_used_before(self._places.get(test, 0))
            claim = cache_dir("test-clusters") / f"test-{secrets.token_hex(4)}"
            self._held_claims.enter_context(FileLock(claim))
            try:
                self._outcomes[key] = up(measured(spec).model_copy(update={"name": claim.name}))
                self._claims[key], self._specs[key] = claim, spec
            except SlxcError as error:
                self._outcomes[key] = error
                with suppress(SlxcError):  # `up` keeps a cluster that only refused its first job
                    _remove(claim)
        if isinstance(outcome := self._outcomes[key], SlxcError):
            raise outcome
        return outcome

    def _users_own(self, test: pytest.Item, spec: ClusterSpec) -> Cluster | None:
        """That of --slxc-cluster, unless it differs in a key that the test sets."""
        if self._running is None:
            return None
        cluster = attach(self._running)
        changed = differences(cluster._state().record, record_of(spec))
        return cluster if changed.isdisjoint(keys_for(test)) else None

    def _collect_coverage(self, key: str) -> None:
        if isinstance(cluster := self._outcomes[key], Cluster):
            collect(cluster, self._specs[key])

    def _remove_those_last_used_before(self, place: int) -> None:
        for key in [key for key in self._claims if self._last_uses.get(key, place) < place]:
            self._collect_coverage(key)
            del self._outcomes[key]
            _remove(self._claims.pop(key))


def _key(spec: ClusterSpec) -> str:
    return record_of(spec) + repr(spec.ready)


def _remove(claim: Path) -> None:
    down(claim.name)
    claim.unlink(missing_ok=True)
