"""Which cluster each fixture gives, and how long that lasts. The clusters are stand-ins."""

import sys

import pytest

from slxc.paths import cache_dir

CONFTEST = """
from unittest.mock import MagicMock
import pytest, slxc.cluster
from slxc.cluster import temporary
from slxc.testing import environment, failure, pool, run_cluster, whole_suite

def note(*words):
    with open("events", "a") as file:
        print(*words, file=file)

def attach(name):
    cluster = MagicMock(**{"faults.active": [], "host_environment.return_value": {}})
    cluster.name = name
    return cluster

def up(spec):
    note("up", spec.slurm.version)
    return attach(spec.name)

slxc.cluster.attach = run_cluster.attach = attach
pool.up = whole_suite.up = up
pool.Baseline = pool.collect = MagicMock()
pool.ClusterPool._users_own = lambda self, *_: self._running and attach(self._running)
temporary.down = lambda name: note("down")
environment.runs_jobs_as_root = lambda cluster: False
failure.sections_of = failure.write_report = lambda *_: []

def pytest_runtest_call(item):
    names = {each.name for each in item.funcargs.values() if isinstance(each, MagicMock)}
    note(item.originalname, *(each.partition("-")[0] for each in names))
"""
INI = "-oslxc_env=true"


@pytest.fixture
def events(pytester, monkeypatch):
    """Runs pytest. A cluster that it starts is called test."""
    monkeypatch.setenv("SLXC_CACHE_DIR", str(pytester.path / "cache"))
    pytester.makeconftest(CONFTEST)
    pytester.makefile(".toml", site="[slurm]\nversion = '22.05'")

    def run(*options, status=0):
        assert pytester.run(sys.executable, "-m", "pytest", *options).ret == status
        return (pytester.path / "events").read_text().splitlines()

    return run


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("--slxc-slurm=22.05,26.05", "up 22.05,test_it test,down,up 26.05,test_it test,down"),
        ("--slxc-backend=lxd", "up 24.11,test_it test,down"),
        ("--slxc-file=site.toml", "up 22.05,test_it test,down"),
        ("--slxc-cluster=dev", "test_it dev"),
    ],
)
def test_option_that_chooses_a_cluster_counts_under_run(
    pytester, monkeypatch, events, option, expected
):
    monkeypatch.setenv("SLXC_RUN", "run-1")
    pytester.makepyfile("def test_it(cluster): pass")
    assert events(option) == expected.split(",")


def test_unmarked_fixtures_of_each_scope_give_the_cluster_of_the_run(pytester, monkeypatch, events):
    monkeypatch.setenv("SLXC_RUN", "run-1")
    pytester.makepyfile(
        test_a="""
            def test_one(slxc_env): pass
            def test_module(slxc_module_env, cluster): pass
            def test_session(slxc_session_env): pass""",
        test_b="""
            import pytest
            pytestmark = pytest.mark.cluster(slurm={"version": "22.05"})
            def test_marked(slxc_module_env): pass""",
    )
    on_the_runs = ["test_one run", "test_module run", "test_session run"]
    assert events() == [*on_the_runs, "up 22.05", "test_marked test", "down"]


def test_module_cluster_goes_with_the_last_module_that_asks_for_it(pytester, events):
    asking = "def test_it(slxc_module_cluster): pass"
    pytester.makepyfile(test_a=asking, test_b=asking, test_c="def test_last(): pass")
    assert events() == ["up 24.11", "test_it test", "test_it test", "down", "test_last"]


@pytest.mark.parametrize("options", [[], ["-n1"]])
def test_ini_options_one_cluster_follows_the_options_and_can_be_kept(pytester, events, options):
    pytester.makepyfile("def test_it(slxc_session_env): pass\ndef test_fails(): assert 0")
    seen = events(INI, "--slxc-slurm=22.05", "--slxc-keep", *options, status=1)
    assert seen == ["up 22.05", "test_it test", "test_fails"]
    assert list(cache_dir("test-clusters").iterdir()) == []  # so that no later run removes it


def test_ini_options_cluster_is_not_kept_for_a_test_that_had_another(pytester, events):
    pytester.makepyfile("import pytest\n@pytest.mark.cluster()\ndef test_it(cluster): assert 0")
    seen = events(INI, "--slxc-keep", status=1)
    assert seen == ["up 24.11", "up 24.11", "test_it test", "down"]


def test_ini_option_refuses_a_file_that_turns_host_off(pytester, events):
    pytester.makefile(".toml", cluster="host = false")
    result = pytester.run(sys.executable, "-m", "pytest", INI)
    result.stderr.fnmatch_lines(["*cluster.toml has host = false*", "*Remove that line*"])
