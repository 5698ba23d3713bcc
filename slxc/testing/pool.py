"""The clusters of one pytest run."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pytest

from slxc.cache import locked
from slxc.cluster import Cluster, Snapshot, attach, restore, up
from slxc.cluster.cluster import connection_of
from slxc.cluster.temporary import Claim, remove_abandoned
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.spec import ClusterSpec
from slxc.state.recording import differences, record_of
from slxc.testing import coverage, gcov
from slxc.testing.marker import (
    Asker,
    Setup,
    folders_for,
    keys_for,
    setup_for,
    spec_for,
    spec_of,
    temporary_folders,
)
from slxc.testing.repeats import SHARED_FIXTURE, Keys
from slxc.testing.reset import Baseline, CannotClean

_log = logging.getLogger("slxc")


@dataclass(frozen=True)
class _Owned:
    cluster: Cluster
    spec: ClusterSpec
    claim: Claim
    baseline: Baseline


class ClusterPool:
    """One cluster for each distinct spec, removed once no later test asks for it."""

    def __init__(self, tests: Sequence[pytest.Item], config: pytest.Config) -> None:
        self._config = config
        self._running: str | None = config.getoption("--slxc-cluster")
        self._owned: dict[str, _Owned] = {}
        self._failures: dict[str, BaseException] = {}
        self._snapshots: dict[str, Snapshot] = {}
        self._claims: set[Claim] = set()
        self._places: dict[Asker, int] = {test: place for place, test in enumerate(tests)}
        self._last_uses: dict[str, int] = {}
        for test, place in self._places.items():
            if "slxc_cluster" in _fixtures_of(test):
                with suppress(SlxcError, OSError):  # the test itself will report it
                    self._last_uses[_key(spec_for(test), setup_for(test))] = place

    def __enter__(self) -> Self:
        remove_abandoned()
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for each in self._owned.values():
                self._collect(each)
        finally:
            in_parallel(Claim.remove_cluster, self._claims)

    @contextmanager
    def lend(self, test: pytest.Item) -> Iterator[Cluster]:
        spec = spec_for(test)
        if setup := setup_for(test):
            yield self._as_set_up(test, spec, setup)
        elif users_own := self._users_own(test, keys_for(test)):
            # One test at a time, also among pytest-xdist's workers.
            with locked(f"tests-{users_own.name}", Progress()):
                baseline = Baseline(users_own, is_shared=True)
                yield users_own
                if self._running:
                    baseline.restore()
        else:
            yield self._clean_cluster(test, spec, _key(spec))

    @contextmanager
    def share(self, asker: pytest.Collector, repeat: Keys) -> Iterator[Cluster]:
        """For a module or the session. No test resets it, so it is none that `lend` gives out."""
        keys = self._shared_keys(asker, repeat)
        key = _shared_key(asker, spec := spec_for(asker, keys))
        yield self._users_own(asker, keys) or self._clean_cluster(asker, spec, key)
        if key in self._owned and self._last_modules.get(key, asker) is asker:
            self._discard(key)

    def keep(self, cluster: Cluster) -> None:
        """Leave it as it is, beyond the end of the run. Later tests get another."""
        if cluster.name == self._running:
            self._running = None
        for key in [key for key, each in self._owned.items() if each.cluster is cluster]:
            kept = self._owned.pop(key)
            self._collect(kept)
            self._claims.remove(kept.claim)
            kept.claim.keep_cluster()

    def _shared_keys(self, asker: pytest.Collector, repeat: Keys) -> Keys:
        scope = "session" if isinstance(asker, pytest.Session) else "module"
        fixtures = (_fixtures_of(each) for each in self._places if asker in each.listchain())
        with_env = {"slxc_env", f"slxc_{scope}_env"}
        has_env = any(f"slxc_{scope}_cluster" in each and each & with_env for each in fixtures)
        return keys_for(asker, repeat, has_env=has_env)

    @cached_property
    def _last_modules(self) -> dict[str, pytest.Module]:
        """For each key of a module's cluster, the last module that asks for it."""
        asking = {
            (module, repr(_shared_repeat_of(test))): test
            for test in self._places
            if "slxc_module_cluster" in _fixtures_of(test)
            and (module := test.getparent(pytest.Module))
        }
        last = {}
        for (module, _), test in asking.items():
            with suppress(SlxcError, OSError):  # the module's tests will report it
                keys = self._shared_keys(module, _shared_repeat_of(test))
                last[_shared_key(module, spec_for(module, keys))] = module
        return last

    def _users_own(self, test: Asker, keys: dict[str, Any]) -> Cluster | None:
        """That of --slxc-cluster, unless it differs in a key that the test sets."""
        if self._running is None:
            return None
        cluster = attach(self._running)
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

    def _clean_cluster(self, test: Asker, spec: ClusterSpec, key: str) -> Cluster:
        """A spec that failed to start fails again at once, rather than in every test slowly."""
        if key in self._owned:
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

    def _as_set_up(self, test: Asker, spec: ClusterSpec, setup: Setup) -> Cluster:
        """The first test has the very cluster that was set up, and the others a restored one."""
        if (key := _key(spec, setup)) in self._snapshots:
            return self._restored(key, spec)
        cluster = self._clean_cluster(test, spec, key)
        try:
            setup(cluster)
            file = temporary_folders(test).mktemp("slxc-snapshot") / "set-up.slxc"
            self._snapshots[key] = cluster.snapshot(file=file)
        except (Exception, pytest.fail.Exception, pytest.skip.Exception) as error:
            self._failures[key] = error
            self._discard(key)
            raise
        return cluster

    def _restored(self, key: str, spec: ClusterSpec) -> Cluster:
        if key in self._owned:
            self._discard(key)
        self._claims.add(claim := Claim("test"))
        cluster = restore(self._snapshots[key], claim.name)
        self._owned[key] = _Owned(cluster, spec, claim, Baseline(cluster, is_shared=False))
        return cluster

    def _start(self, key: str, spec: ClusterSpec) -> None:
        self._claims.add(claim := Claim("test"))
        try:
            measured = gcov.instrumented(coverage.measured(spec), self._config)
            cluster = up(measured.model_copy(update={"name": claim.name}))
            self._owned[key] = _Owned(cluster, spec, claim, Baseline(cluster, is_shared=False))
        except SlxcError as error:
            self._failures[key] = error
            self._claims.remove(claim)
            with suppress(SlxcError):  # `up` keeps a cluster that only refused its first job
                claim.remove_cluster()

    def _collect(self, owned: _Owned) -> None:
        coverage.collect(owned.cluster, owned.spec)
        gcov.collect(owned.cluster, owned.spec, self._config)

    def _discard(self, key: str) -> None:
        old = self._owned.pop(key)
        self._collect(old)
        old.claim.remove_cluster()
        self._claims.remove(old.claim)


def _lack_of(cluster: Cluster, test: Asker) -> str | None:
    """Why it cannot serve a test whose jobs need the host's files."""
    record = connection_of(cluster).record
    if record.host_user is None:
        return "has none of your files. Start it with `slxc up --host`."
    for folder, cure in folders_for(test).items():
        if not any(map(folder.resolve().is_relative_to, record.host_folders)):
            return f"does not have {folder}. {cure}"
    return None


def _fixtures_of(test: Asker) -> set[str]:
    return set(getattr(test, "fixturenames", ()))


def _shared_repeat_of(test: Asker) -> Keys:
    callspec = getattr(test, "callspec", None)
    return dict(callspec.params.get(SHARED_FIXTURE, {})) if callspec else {}


def _shared_key(asker: pytest.Collector, spec: ClusterSpec) -> str:
    return type(asker).__name__ + _key(spec)


def _key(spec: ClusterSpec, setup: Setup | None = None) -> str:
    return record_of(spec).text() + repr(spec.ready) + (f" {id(setup)}" if setup else "")
