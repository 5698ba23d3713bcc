"""pytest's entry point. It loads in every suite, so it imports nothing until a test asks."""

import logging
import time
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, NamedTuple

import pytest

if TYPE_CHECKING:
    from slxc.cluster import Cluster
    from slxc.testing.pool import ClusterPool

_REPEATING_OPTIONS = {
    "--slxc-backend": "back ends, such as docker,lxd",
    "--slxc-slurm": "releases of Slurm, such as 22.05,26.05",
}
# Keys of a result's user_properties, since that is what a worker of pytest-xdist sends home.
_KEPT = "slxc_kept_cluster"
_REPORT = "slxc_report"


class _Loan(NamedTuple):
    cluster: "Cluster"
    pool: "ClusterPool"
    began: float


_LENT = pytest.StashKey[_Loan]()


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
    group.addoption(
        "--slxc-keep", action="store_true", help="keep the cluster of each test that fails"
    )
    for option, what in _REPEATING_OPTIONS.items():
        text = f"repeat each test that uses a cluster on these {what}"
        group.addoption(option, action="append", default=[], metavar="LIST", help=text)


def pytest_plugin_registered(plugin: object) -> None:
    # Only where testinfra's own plugin has imported it already, and before any conftest.py.
    if getattr(plugin, "__name__", "") == "testinfra.plugin":
        from slxc.testing.testinfra_url import register

        register()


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
    request: pytest.FixtureRequest,
    _slxc_pool: "ClusterPool",
    _slxc_repeat: None,
) -> Iterator["Cluster"]:
    """A running Slurm cluster, with nothing left of the tests that had it before."""
    from slxc.errors import SlxcError

    try:
        with _slxc_pool.lend(request.node) as cluster:
            request.node.stash[_LENT] = _Loan(cluster, _slxc_pool, time.time())
            yield cluster
            return
    except SlxcError as error:
        failure = str(error)
    pytest.fail(failure, pytrace=False)


@pytest.fixture
def cluster(slxc_cluster: "Cluster") -> "Cluster":
    """A running Slurm cluster. A suite that has its own `cluster` uses `slxc_cluster`."""
    return slxc_cluster


@pytest.fixture
def slxc_env(slxc_cluster: "Cluster", monkeypatch: pytest.MonkeyPatch) -> "Cluster":
    """As `slxc env`: srun, sbatch and the rest are on the path, and jobs see your files."""
    for name, value in slxc_cluster.host_environment().items():
        monkeypatch.setenv(name, value)
    return slxc_cluster


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and _LENT in item.stash:
        loan = item.stash[_LENT]
        try:
            from slxc.testing.failure import log_sections, write_report

            report.sections += log_sections(loan.cluster)
            path = write_report(loan.cluster, item, loan.began)
            report.user_properties.append((_REPORT, str(path)))
        except Exception as error:  # whatever it is, the test's own failure matters more
            report.sections.append(("slxc could not write a report", str(error) or repr(error)))
        if item.config.getoption("--slxc-keep") and report.when != "teardown":
            loan.pool.keep(loan.cluster)
            report.user_properties.append((_KEPT, loan.cluster.name))
    return report


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    for report in (*terminalreporter.getreports("failed"), *terminalreporter.getreports("error")):
        properties = dict(getattr(report, "user_properties", ()))
        if path := properties.get(_REPORT):
            terminalreporter.line(f"slxc wrote a report of {report.nodeid}: {path}")
        if name := properties.get(_KEPT):
            terminalreporter.line(
                f"slxc kept the cluster of {report.nodeid}. Enter it with "
                f"`slxc shell --name {name}`, and remove it with `slxc down --name {name}`."
            )
