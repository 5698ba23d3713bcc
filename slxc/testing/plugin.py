"""pytest's entry point. It loads in every suite, so it imports nothing until a test asks."""

import logging
import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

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
_AS_ROOT = "slxc_as_root"
# The narrower one first.
_SHARED_FIXTURES = ("slxc_module_cluster", "slxc_session_cluster")


class _Loan(NamedTuple):
    cluster: "Cluster"
    pool: "ClusterPool"


_LENT = pytest.StashKey[_Loan]()
_BEGAN = pytest.StashKey[float]()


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
    parser.addini("slxc_env", "give every test Slurm's commands, on one cluster", "bool", False)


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


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist starts its workers, which inherit it
def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.getini("slxc_env") and not os.environ.get("SLXC_RUN"):
        from slxc.testing.whole_suite import start_for

        start_for(session)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    item.stash[_BEGAN] = time.time()


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    is_asked = any(map(metafunc.config.getoption, _REPEATING_OPTIONS))
    if is_asked and {"slxc_cluster", *_SHARED_FIXTURES}.intersection(metafunc.fixturenames):
        from slxc.testing.repeats import repeat

        repeat(metafunc)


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
    with ClusterPool(request.session.items, request.config.getoption("--slxc-cluster")) as pool:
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
            shared.mark_logs()
            before = {each.id for each in shared.faults.active}
            yield shared
            for fault in shared.faults.active:
                if fault.id not in before:
                    fault.undo()
            return
        with _slxc_pool.lend(request.node) as cluster:
            request.node.stash[_LENT] = _Loan(cluster, _slxc_pool)
            request.node.stash[_BEGAN] = time.time()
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
) -> "Cluster":
    """One cluster for a module's tests, as its marker says. Nothing resets it between them."""
    return _share(request, _slxc_pool, _slxc_shared_repeat)


@pytest.fixture(scope="session")
def slxc_session_cluster(
    request: pytest.FixtureRequest, _slxc_pool: "ClusterPool", _slxc_shared_repeat: dict[str, Any]
) -> "Cluster":
    """One cluster for all tests, as --slxc-file says. Nothing resets it between them."""
    return _share(request, _slxc_pool, _slxc_shared_repeat)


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
) -> "Cluster":
    from slxc.testing.marker import keys_for

    tests = (each for each in request.session.items if request.node in each.listchain())
    wanted = {"slxc_env", f"slxc_{request.scope}_env"}
    fixtures = (set(getattr(each, "fixturenames", ())) for each in tests)
    has_env = any(request.fixturename in each and each & wanted for each in fixtures)
    with _failing_plainly():
        return pool.share(request.node, keys_for(request.node, repeat, has_env=has_env))


def _in_environment(cluster: "Cluster") -> Iterator["Cluster"]:
    from slxc.testing.environment import enter_environment

    with pytest.MonkeyPatch.context() as patch:
        enter_environment(cluster, patch)
        yield cluster


def _shared_with(request: pytest.FixtureRequest) -> "Cluster | None":
    """That which the test has anyway, by a wider fixture, `slxc run` or the ini option."""
    from slxc.cluster import attach

    for name in filter(request.fixturenames.__contains__, _SHARED_FIXTURES):
        cluster: Cluster = request.getfixturevalue(name)
        return cluster
    if os.environ.get("SLXC_RUN") and not request.node.get_closest_marker("cluster"):
        return attach(os.environ["SLXC_RUN"])
    return None


@contextmanager
def _failing_plainly() -> Iterator[None]:
    from slxc.errors import SlxcError

    try:
        yield
        return
    except SlxcError as error:
        failure = str(error)
    pytest.fail(failure, pytrace=False)


def _loan_to(item: pytest.Item) -> _Loan | None:
    fixtures = getattr(item, "funcargs", None) or {}
    for name in filter(fixtures.get, _SHARED_FIXTURES):
        return _Loan(fixtures[name], fixtures["_slxc_pool"])
    return item.stash.get(_LENT, None)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    loan = _loan_to(item)
    if loan and report.when == "call":
        from slxc.testing.environment import runs_jobs_as_root

        if runs_jobs_as_root(loan.cluster):
            report.user_properties.append((_AS_ROOT, True))
    if report.failed and (loan or os.environ.get("SLXC_RUN")):
        try:
            _explain(item, report, loan)
        except Exception as error:  # whatever it is, the test's own failure matters more
            report.sections.append(("slxc could not write a report", str(error) or repr(error)))
        if loan and item.config.getoption("--slxc-keep") and report.when != "teardown":
            loan.pool.keep(loan.cluster)
            report.user_properties.append((_KEPT, loan.cluster.name))
    return report


def _explain(item: pytest.Item, report: pytest.TestReport, loan: _Loan | None) -> None:
    from slxc.cluster import attach
    from slxc.testing.failure import sections_of, write_report

    cluster = loan.cluster if loan else attach(os.environ["SLXC_RUN"])
    report.sections += sections_of(cluster, item.stash[_BEGAN])
    # `slxc run` writes one for the whole run, and then removes pytest's temporary folders.
    if loan or item.config.getini("slxc_env"):
        path = write_report(cluster, item, item.stash[_BEGAN])
        report.user_properties.append((_REPORT, str(path)))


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
    ran = (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed"))
    if any((_AS_ROOT, True) in map(tuple, getattr(each, "user_properties", ())) for each in ran):
        terminalreporter.line(
            "slxc ran jobs as root, whom the limits of partitions and accounts do not bind. "
            'For an ordinary user, give the cluster marker host={"user": "user1"}.'
        )
