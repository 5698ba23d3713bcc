"""pytest's entry point. It loads in every suite, so it imports nothing until a test asks."""

import os

import pytest

pytest_plugins = ["slxc.testing.fixtures", "slxc.testing.reporting", "slxc.testing.gcov"]

_REPEATING_OPTIONS = {
    "--slxc-backend": "back ends, such as docker,lxd",
    "--slxc-slurm": "releases of Slurm, such as 22.05,26.05",
}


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
    group.addoption(
        "--slxc-snapshot",
        metavar="FOLDER",
        help="save a snapshot of the cluster of each test that fails in this folder",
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
    config.addinivalue_line(
        "markers",
        "cluster_snapshot(setup): run setup(cluster) once, and start each test from its snapshot",
    )
    if any(map(config.getoption, _REPEATING_OPTIONS)):
        from slxc.testing.repeats import check_options

        check_options(config)


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist starts its workers, which inherit it
def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.getini("slxc_env") and not os.environ.get("SLXC_RUN"):
        from slxc.testing.whole_suite import start_for

        start_for(session)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    is_asked = any(map(metafunc.config.getoption, _REPEATING_OPTIONS))
    if is_asked and "_slxc_pool" in metafunc.fixturenames:
        from slxc.testing.repeats import repeat

        repeat(metafunc)
