"""Copying an overlay's upper layer to the folder beneath it, as `delay_files` does."""

import os
import shutil
import stat

import pytest

from slxc.guest.delayed_files.publishing import Publisher


@pytest.fixture
def folders(tmp_path):
    for name in ("upper", "real"):
        (tmp_path / name).mkdir()
    upper, real = tmp_path / "upper", tmp_path / "real"
    return upper, real, Publisher(str(upper), str(real)).publish


def test_change_waits_its_time_and_then_arrives_whole(folders):
    upper, real, publish = folders
    (upper / "d").mkdir()
    (upper / "d/run").write_text("text")
    (upper / "d/run").chmod(0o750)
    (upper / "link").symlink_to("d/run")
    publish(600)
    assert list(real.iterdir()) == []
    assert publish(0)
    assert ((real / "link").read_text(), os.readlink(real / "link")) == ("text", "d/run")
    assert stat.S_IMODE((real / "d/run").stat().st_mode) == 0o750


def test_whoever_follows_a_file_sees_it_grow(folders):
    upper, real, publish = folders
    (upper / "log").write_text("one")
    publish(0)
    with (real / "log").open() as follower:
        (upper / "log").write_text("one two")
        publish(0)
        assert follower.read() == "one two"


def test_removal_of_a_folder_spares_what_another_has_put_there_since(folders):
    upper, real, publish = folders
    (upper / "d").mkdir()
    (upper / "d/ours").touch()
    publish(0)
    shutil.rmtree(upper / "d")
    publish(600)
    (real / "d/theirs").touch()
    os.utime(real / "d/theirs")
    publish(0)
    assert os.listdir(real / "d") == ["theirs"]


def test_later_change_by_another_is_not_hidden_or_undone(folders):
    upper, real, publish = folders
    (upper / "state").write_text("ours")
    publish(0)
    (real / "state").write_text("theirs")
    publish(0)
    publish(0)
    assert (os.listdir(upper), (real / "state").read_text()) == ([], "theirs")
