"""pytest's entry point. It loads in every suite, so it imports nothing until a test asks."""

import logging
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from slxc.cluster import Cluster
    from slxc.testing.pool import ClusterPool

_CLUSTER = pytest.StashKey["Cluster"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("slxc").addoption(
        "--slxc-file",
        metavar="FILE",
        help="a cluster.toml for the cluster fixture; a test's marker is laid over it",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cluster(**keys): keys of cluster.toml for the cluster that this test gets"
    )


@pytest.fixture(scope="session")
def _slxc_pool() -> Iterator["ClusterPool"]:
    from slxc.testing.pool import ClusterPool

    # pytest then shows each command with its output among a failed test's captured logs.
    logging.getLogger("slxc.commands").setLevel(logging.INFO)
    with ClusterPool() as pool:
        yield pool


@pytest.fixture
def slxc_cluster(request: pytest.FixtureRequest, _slxc_pool: "ClusterPool") -> "Cluster":
    """A running Slurm cluster, shared with the other tests that ask for the same one."""
    from slxc.errors import SlxcError
    from slxc.testing.marker import spec_for

    try:
        request.node.stash[_CLUSTER] = cluster = _slxc_pool.get(spec_for(request.node))
    except SlxcError as error:
        failure = str(error)
    else:
        return cluster
    pytest.fail(failure, pytrace=False)


@pytest.fixture
def cluster(slxc_cluster: "Cluster") -> "Cluster":
    """A running Slurm cluster. A suite that has its own `cluster` uses `slxc_cluster`."""
    return slxc_cluster


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (used := item.stash.get(_CLUSTER, None)):
        from slxc.testing.failure import log_sections

        report.sections += log_sections(used)
    return report
