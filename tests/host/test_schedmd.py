"""Downloading a release of Slurm."""

import bz2

import pytest
from slurm_mirror import slurm_mirror

from slxc import SlxcError
from slxc.imaging.schedmd import VARIABLE, source_archive
from slxc.progress import Progress

VERSIONS = ("25.05.9", "25.05.10-2", "25.05.10", "25.11.0-0rc1", "25.05-latest", "24.11.7")
NAME = "slurm-24.11.7.tar.bz2"


@pytest.fixture
def mirror(monkeypatch):
    with slurm_mirror() as mirror:
        for version in VERSIONS:
            mirror.add(f"slurm-{version}.tar.bz2", bz2.compress(version.encode()))
        monkeypatch.setenv(VARIABLE, mirror.url)
        yield mirror


def failure_of(version):
    with pytest.raises(SlxcError) as failure:
        source_archive(version, Progress())
    return str(failure.value)


@pytest.mark.parametrize(("asked", "given"), [("25.05", "25.05.10-2"), ("25.05.9", "25.05.9")])
def test_release_gives_its_newest_version(mirror, asked, given):
    assert source_archive(asked, Progress()) == given.encode()


def test_mirror_may_be_a_folder_with_a_list_from_windows(mirror, tmp_path, monkeypatch):
    (folder := tmp_path / "my mirror").mkdir()
    (folder / NAME).write_bytes(mirror.files[NAME])
    lines = mirror.files["SHA256"].replace(b"  ", b" *").splitlines()[::-1]
    (folder / "SHA256").write_bytes(b"\xef\xbb\xbf" + b"\r\n".join(lines))
    monkeypatch.setenv(VARIABLE, str(folder))
    assert source_archive("24.11", Progress()) == b"24.11.7"


@pytest.mark.parametrize(
    ("asked", "offered"), [("25.11", "24.11, 25.05"), ("25.05.3", "25.05.9, 25.05.10")]
)
def test_missing_release_names_those_on_offer(mirror, asked, offered):
    assert f"has no Slurm {asked}" in (said := failure_of(asked))
    assert f"lists {offered}." in said


def test_file_that_is_listed_and_gone(mirror):
    del mirror.files[NAME]
    assert "404" in failure_of("24.11")


def test_wrong_checksum(mirror):
    mirror.files[NAME] = bz2.compress(b"something else")
    assert "does not match its checksum" in failure_of("24.11")


def test_download_cut_short(mirror):
    mirror.cut_short.add(NAME)
    assert "the download broke off" in failure_of("24.11")


def test_offline_asks_no_site_that_was_not_named(mirror, monkeypatch):
    monkeypatch.delenv(VARIABLE)
    monkeypatch.setenv("SLXC_OFFLINE", "1")
    monkeypatch.setattr("slxc.imaging.schedmd._SCHEDMD", mirror.url)
    assert "SLXC_OFFLINE is set" in failure_of("24.11")
    assert mirror.asked == []
