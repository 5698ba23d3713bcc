"""SLXC_SLURM and SLXC_PROJECT, which load_spec lays over the file."""

import pytest

from slxc import SlxcError, load_spec


@pytest.fixture
def file(tmp_path):
    (tmp_path / "ci").mkdir()
    return tmp_path / "ci/cluster.toml"


def test_release_replaces_the_files_and_nothing_else(file, monkeypatch):
    text = "[slurm]\nversion = '{}'\nconf = {{ MaxJobCount = 99, DebugFlags = ['Gres', 'Steps'] }}"
    file.write_text(text.format("22.05"))
    written = load_spec(file)
    file.write_text(text.format("26.05"))
    monkeypatch.setenv("SLXC_SLURM", "22.05")
    assert load_spec(file) == written
    monkeypatch.setenv("SLXC_SLURM", "")
    assert load_spec(file).slurm.version == "26.05"


def test_release_must_be_that_of_a_source_tree(file, monkeypatch):
    file.with_name("META").write_text("Major: 24\nMinor: 11\n")
    file.with_name("configure").touch()
    file.write_text("slurm.source = '.'")
    monkeypatch.setenv("SLXC_SLURM", "24.11")
    assert load_spec(file).slurm.source == file.parent
    monkeypatch.setenv("SLXC_SLURM", "22.05")
    with pytest.raises(SlxcError, match=r"(?s)SLXC_SLURM=22\.05.*not that of the source"):
        load_spec(file)


@pytest.mark.parametrize(
    ("text", "project"), [("", "."), ("host = true", "."), ("host.project = '.'", "ci")]
)
def test_project_is_shared_unless_the_file_names_one(file, tmp_path, monkeypatch, text, project):
    file.write_text(text)
    monkeypatch.setenv("SLXC_PROJECT", str(tmp_path))
    assert load_spec(file, host=True).host.project == tmp_path / project


def test_project_alone_shares_nothing(file, tmp_path, monkeypatch):
    file.touch()
    monkeypatch.setenv("SLXC_PROJECT", str(tmp_path))
    assert not load_spec(file).host
