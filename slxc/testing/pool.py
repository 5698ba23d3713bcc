"""The clusters of one pytest run."""

import logging
import secrets
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pytest
from filelock import FileLock, Timeout

from slxc.cache import locked
from slxc.cluster import Cluster, attach, down, up
from slxc.cluster.cluster import connection_of
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.paths import cache_dir
from slxc.progress import Progress
from slxc.spec import ClusterSpec
from slxc.state.recording import differences, record_of
from slxc.testing.coverage import collect, measured
from slxc.testing.marker import folders_for, keys_for, spec_for, spec_of
from slxc.testing.reset import Baseline, CannotClean

_log = logging.getLogger("slxc")


@dataclass(frozen=True)
class _Owned:
    cluster: Cluster
    spec: ClusterSpec
    claim: Path
    baseline: Baseline


class ClusterPool:
    """One cluster for each distinct spec, removed once no later test asks for it.

    Each has a claim, a file that stays locked while its run lives. An unlocked claim marks a
    cluster whose run was killed, and the next run removes it.
    """

    def __init__(self, tests: Sequence[pytest.Item], running: str | None) -> None:
        self._running = running
        self._owned: dict[str, _Owned] = {}
        self._failures: dict[str, SlxcError] = {}
        self._claims: set[Path] = set()
        self._held_claims = ExitStack()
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
                for each in self._owned.values():
                    collect(each.cluster, each.spec)
            finally:
                in_parallel(_remove, self._claims)

    @contextmanager
    def lend(self, test: pytest.Item) -> Iterator[Cluster]:
        spec = spec_for(test)
        if users_own := self._users_own(test):
            # One test at a time, also among pytest-xdist's workers.
            with locked(f"tests-{users_own.name}", Progress()):
                baseline = Baseline(users_own, is_shared=True)
                yield users_own
                if self._running:
                    baseline.restore()
        else:
            yield self._clean_cluster(test, spec)

    def keep(self, cluster: Cluster) -> None:
        """Leave it as it is, beyond the end of the run. Later tests get another."""
        if cluster.name == self._running:
            self._running = None
        for key in [key for key, each in self._owned.items() if each.cluster is cluster]:
            kept = self._owned.pop(key)
            collect(kept.cluster, kept.spec)
            self._claims.remove(kept.claim)
            kept.claim.unlink()

    def _users_own(self, test: pytest.Item) -> Cluster | None:
        """That of --slxc-cluster, unless it differs in a key that the test sets."""
        if self._running is None:
            return None
        cluster = attach(self._running)
        keys = keys_for(test)
        changed = differences(connection_of(cluster).record, record_of(spec_of(keys, test)))
        if keys.get("host") is True:  # any will do that has the test's folders
            changed.discard("host")
        if not changed.isdisjoint(keys):
            return None
        if keys.get("host") and (lack := _lack_of(cluster, test)):
            message = f"This test gets a cluster of its own, since {cluster.name} {lack}"
            test.warn(pytest.PytestWarning(message))
            return None
        return cluster

    def _clean_cluster(self, test: pytest.Item, spec: ClusterSpec) -> Cluster:
        """A spec that failed to start fails again at once, rather than in every test slowly."""
        if (key := _key(spec)) in self._owned:
            try:
                self._owned[key].baseline.restore()
            except CannotClean as error:
                _log.warning("Replacing a cluster, since slxc %s", error)
                self._discard(key)
        if key not in self._owned and key not in self._failures:
            place = self._places.get(test, 0)
            for unneeded in [
                each for each in self._owned if self._last_uses.get(each, place) < place
            ]:
                self._discard(unneeded)
            self._start(key, spec)
        if key in self._failures:
            raise self._failures[key]
        return self._owned[key].cluster

    def _start(self, key: str, spec: ClusterSpec) -> None:
        claim = cache_dir("test-clusters") / f"test-{secrets.token_hex(4)}"
        self._held_claims.enter_context(FileLock(claim))
        self._claims.add(claim)
        try:
            cluster = up(measured(spec).model_copy(update={"name": claim.name}))
            self._owned[key] = _Owned(cluster, spec, claim, Baseline(cluster, is_shared=False))
        except SlxcError as error:
            self._failures[key] = error
            self._claims.remove(claim)
            with suppress(SlxcError):  # `up` keeps a cluster that only refused its first job
                _remove(claim)

    def _discard(self, key: str) -> None:
        old = self._owned.pop(key)
        collect(old.cluster, old.spec)
        _remove(old.claim)
        self._claims.remove(old.claim)


def _lack_of(cluster: Cluster, test: pytest.Item) -> str | None:
    """Why it cannot serve a test whose jobs need the host's files."""
    record = connection_of(cluster).record
    if record.host_user is None:
        return "has none of your files. Start it with `slxc up --host`."
    for folder, cure in folders_for(test).items():
        if not any(map(folder.resolve().is_relative_to, record.host_folders)):
            return f"does not have {folder}. {cure}"
    return None


def _key(spec: ClusterSpec) -> str:
    return record_of(spec).text() + repr(spec.ready)


def _remove(claim: Path) -> None:
    down(claim.name)
    claim.unlink(missing_ok=True)
