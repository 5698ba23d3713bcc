"""The plugin's fixtures. Like plugin.py, it imports nothing until a test asks."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

if TYPE_CHECKING:
    from slxc.cluster import Cluster
    from slxc.testing.pool import ClusterPool

# The narrower one first.
_SHARED_FIXTURES = ("slxc_module_cluster", "slxc_session_cluster")
_SHARES_A_CLUSTER = (
    "This test shares its cluster with others, so it cannot start from a snapshot. Remove the "
    "cluster_snapshot marker, or use only the fixture `cluster`, outside `slxc run`."
)


class Loan(NamedTuple):
    cluster: "Cluster"
    pool: "ClusterPool"


_LENT = pytest.StashKey[Loan]()
BEGAN = pytest.StashKey[float]()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.stash[BEGAN] = time.time()


@pytest.fixture
def _slxc_repeat() -> None:
    """Only carries the parameter of `pytest_generate_tests`."""


@pytest.fixture(scope="session")
def _slxc_shared_repeat(request: pytest.FixtureRequest) -> dict[str, Any]:
    return getattr(request, "param", {})


@pytest.fixture(scope="session")
def _slxc_pool(request: pytest.FixtureRequest) -> Iterator["ClusterPool"]:
    from slxc.testing.pool import ClusterPool

    # pytest then shows each command with its output among a failed test's captured logs.
    logging.getLogger("slxc.commands").setLevel(logging.INFO)
    with ClusterPool(request.session.items, request.config) as pool:
        yield pool


@pytest.fixture
def slxc_cluster(
    request: pytest.FixtureRequest,
    _slxc_pool: "ClusterPool",
    _slxc_repeat: None,
) -> Iterator["Cluster"]:
    """A running Slurm cluster, with nothing left of the tests that had it before."""
    with _failing_plainly():
        if shared := _shared_with(request):
            if request.node.get_closest_marker("cluster_snapshot"):
                pytest.fail(_SHARES_A_CLUSTER, pytrace=False)
            shared.mark_logs()
            before = {each.id for each in shared.faults.active}
            yield shared
            for fault in shared.faults.active:
                if fault.id not in before:
                    fault.undo()
            return
        with _slxc_pool.lend(request.node) as cluster:
            request.node.stash[_LENT] = Loan(cluster, _slxc_pool)
            request.node.stash[BEGAN] = time.time()
            yield cluster


@pytest.fixture
def cluster(slxc_cluster: "Cluster") -> "Cluster":
    """A running Slurm cluster. A suite that has its own `cluster` uses `slxc_cluster`."""
    return slxc_cluster


@pytest.fixture
def slxc_env(slxc_cluster: "Cluster", monkeypatch: pytest.MonkeyPatch) -> "Cluster":
    """As `slxc env`: srun, sbatch and the rest are on the path, and jobs see your files."""
    from slxc.testing.environment import enter_environment

    enter_environment(slxc_cluster, monkeypatch)
    return slxc_cluster


@pytest.fixture(scope="module")
def slxc_module_cluster(
    request: pytest.FixtureRequest, _slxc_pool: "ClusterPool", _slxc_shared_repeat: dict[str, Any]
) -> Iterator["Cluster"]:
    """One cluster for a module's tests, as its marker says. Nothing resets it between them."""
    yield from _share(request, _slxc_pool, _slxc_shared_repeat)


@pytest.fixture(scope="session")
def slxc_session_cluster(
    request: pytest.FixtureRequest, _slxc_pool: "ClusterPool", _slxc_shared_repeat: dict[str, Any]
) -> Iterator["Cluster"]:
    """One cluster for all tests, as --slxc-file says. Nothing resets it between them."""
    yield from _share(request, _slxc_pool, _slxc_shared_repeat)


@pytest.fixture(scope="module")
def slxc_module_env(slxc_module_cluster: "Cluster") -> Iterator["Cluster"]:
    """As `slxc_env`, until the module's last test has ended."""
    yield from _in_environment(slxc_module_cluster)


@pytest.fixture(scope="session")
def slxc_session_env(slxc_session_cluster: "Cluster") -> Iterator["Cluster"]:
    """As `slxc_env`, until the last test has ended."""
    yield from _in_environment(slxc_session_cluster)


def _share(
    request: pytest.FixtureRequest, pool: "ClusterPool", repeat: dict[str, Any]
) -> Iterator["Cluster"]:
    from slxc.testing.run_cluster import run_cluster_for

    with _failing_plainly():
        if of_the_run := run_cluster_for(request.node):
            yield of_the_run
            return
        with pool.share(request.node, repeat) as cluster:
            yield cluster


def _in_environment(cluster: "Cluster") -> Iterator["Cluster"]:
    from slxc.testing.environment import enter_environment

    with pytest.MonkeyPatch.context() as patch:
        enter_environment(cluster, patch)
        yield cluster


def _shared_with(request: pytest.FixtureRequest) -> "Cluster | None":
    """That which the test has anyway, by a wider fixture, `slxc run` or the ini option."""
    from slxc.testing.run_cluster import run_cluster_for

    for name in filter(request.fixturenames.__contains__, _SHARED_FIXTURES):
        cluster: Cluster = request.getfixturevalue(name)
        return cluster
    return run_cluster_for(request.node)


@contextmanager
def _failing_plainly() -> Iterator[None]:
    from slxc.errors import SlxcError

    try:
        yield
        return
    except SlxcError as error:
        failure = str(error)
    pytest.fail(failure, pytrace=False)


def loan_to(item: pytest.Item) -> Loan | None:
    """None if the test has no cluster, or that of the whole run."""
    fixtures = getattr(item, "funcargs", None) or {}
    for name in filter(fixtures.get, _SHARED_FIXTURES):
        is_the_runs = fixtures[name].name == os.environ.get("SLXC_RUN")
        return None if is_the_runs else Loan(fixtures[name], fixtures["_slxc_pool"])
    return item.stash.get(_LENT, None)
