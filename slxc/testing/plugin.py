"""pytest's entry point. It loads in every suite, so it imports nothing until a test asks."""

import logging
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from slxc.cluster import Cluster
    from slxc.testing.pool import ClusterPool

_REPEATING_OPTIONS = {
    "--slxc-backend": "back ends, such as docker,lxd",
    "--slxc-slurm": "releases of Slurm, such as 22.05,26.05",
}
_CLUSTER = pytest.StashKey["Cluster"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("slxc")
    group.addoption(
        "--slxc-file",
        metavar="FILE",
        help="a cluster.toml for the cluster fixture; a test's marker is laid over it",
    )
    group.addoption(
        "--slxc-cluster",
        metavar="NAME",
        help="use this running cluster for each test whose marker it satisfies",
    )
    for option, what in _REPEATING_OPTIONS.items():
        text = f"repeat each test that uses a cluster on these {what}"
        group.addoption(option, action="append", default=[], metavar="LIST", help=text)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "cluster(**keys): keys of cluster.toml for the cluster that this test gets"
    )
    if any(map(config.getoption, _REPEATING_OPTIONS)):
        from slxc.testing.repeats import check_options

        check_options(config)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    is_asked = any(map(metafunc.config.getoption, _REPEATING_OPTIONS))
    if is_asked and "slxc_cluster" in metafunc.fixturenames:
        from slxc.testing.repeats import repeat

        repeat(metafunc)


@pytest.fixture
def _slxc_repeat() -> None:
    """Only carries the parameter of `pytest_generate_tests`."""


@pytest.fixture(scope="session")
def _slxc_pool(request: pytest.FixtureRequest) -> Iterator["ClusterPool"]:
    from slxc.testing.pool import ClusterPool

    # pytest then shows each command with its output among a failed test's captured logs.
    logging.getLogger("slxc.commands").setLevel(logging.INFO)
    with ClusterPool(request.session.items, request.config.getoption("--slxc-cluster")) as pool:
        yield pool


@pytest.fixture
def slxc_cluster(
    request: pytest.FixtureRequest, _slxc_pool: "ClusterPool", _slxc_repeat: None
) -> "Cluster":
    """A running Slurm cluster, shared with the other tests that ask for the same one."""
    from slxc.errors import SlxcError

    try:
        request.node.stash[_CLUSTER] = cluster = _slxc_pool.get(request.node)
        cluster.mark_logs()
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
