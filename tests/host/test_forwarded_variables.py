"""What the commands of `slxc env` pass on of the caller's environment."""

from types import SimpleNamespace

import pytest

from slxc.cli.slurm_command import Session
from slxc.state.record import NodeRecord, Record

FOLDERS = [
    *("HOME", "TMPDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_STATE_HOME"),
    "XDG_DOWNLOAD_DIR",
]


@pytest.fixture
def forwarded(tmp_path, monkeypatch):
    """To a cluster that mounts tmp_path/project."""
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "cache"))

    def value_of(name, value, services=()):
        nodes = {"ctl": NodeRecord(services=services)}
        record = Record(nodes=nodes, host_user="me", host_folders=[tmp_path / "project"])
        monkeypatch.setenv(name, str(value))
        session = Session(SimpleNamespace(name="lab", login=None, record=record))
        return session.environment().get(name)

    return value_of


@pytest.mark.parametrize("name", FOLDERS)
def test_folder_is_passed_on_only_if_nodes_have_it(forwarded, tmp_path, name):
    assert forwarded(name, tmp_path / "home") is None
    assert forwarded(name, tmp_path / "project/home") == str(tmp_path / "project/home")


def test_runtime_folder_is_never_passed_on_and_other_settings_always(forwarded, tmp_path):
    assert forwarded("XDG_RUNTIME_DIR", tmp_path / "project/run") is None
    assert forwarded("XDG_SESSION_TYPE", "tty") == "tty"
    assert forwarded("JAVA_HOME", "/opt/java") == "/opt/java"


@pytest.mark.parametrize("name", ["BASH_ENV", "MODULEPATH_ROOT", "_ModuleTable001_"])
def test_state_of_the_hosts_lmod_is_kept_from_a_cluster_that_has_its_own(forwarded, name):
    assert forwarded(name, "value") == "value"
    assert forwarded(name, "value", services=["lmod"]) is None
