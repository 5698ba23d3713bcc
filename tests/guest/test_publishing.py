"""Copying an overlay's upper layer to the folder beneath it, as `delay_files` does."""

import os
import shutil
import stat
import time
from pathlib import Path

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


def later():
    time.sleep(0.03)  # the clock of files is coarse


@pytest.mark.parametrize("disturb", [Path.touch, lambda path: path.chmod(0o600), Path.unlink])
def test_file_that_a_job_has_open_goes_on_arriving(folders, disturb):
    upper, real, publish = folders
    with (upper / "log").open("wb", buffering=0) as log:
        log.write(b"one")
        publish(0)
        later()
        disturb(real / "log")
        publish(0)
        later()
        log.write(b" two")
    publish(0)
    assert (real / "log").read_text() == "one two"


@pytest.mark.parametrize("theirs", ["theirs", "", None])
def test_write_on_its_way_does_not_undo_a_later_change(folders, theirs):
    upper, real, publish = folders
    (upper / "state").write_text("first")
    publish(0)
    (upper / "state").write_text("second")
    publish(600)
    later()
    (real / "state").unlink() if theirs is None else (real / "state").write_text(theirs)
    publish(0)
    publish(0)
    assert [each.read_text() for each in real.iterdir()] == [theirs] * (theirs is not None)
    assert os.listdir(upper) == []


@pytest.mark.parametrize("disturb", [Path.touch, lambda path: path.chmod(0o600)])
def test_write_on_its_way_outlives_a_change_of_attributes(folders, disturb):
    upper, real, publish = folders
    (upper / "log").write_text("one")
    publish(0)
    (upper / "log").write_text("one two")
    publish(600)
    later()
    disturb(real / "log")
    publish(0)
    assert (real / "log").read_text() == "one two"


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_later_write_of_two_nodes_wins_whichever_arrives_first(folders, tmp_path, order):
    upper, real, publish = folders
    (other := tmp_path / "other").mkdir()
    nodes = publish, Publisher(str(other), str(real)).publish
    (upper / "state").write_text("earlier")
    later()
    (other / "state").write_text("later")
    later()
    for each in order:
        nodes[each](0)
    assert (real / "state").read_text() == "later"


@pytest.mark.parametrize("second", ["one two", "other", None])
def test_each_change_waits_the_whole_delay(folders, second):
    upper, real, publish = folders
    (upper / "log").write_text("one")
    publish(0.2)
    time.sleep(0.25)
    (upper / "log").unlink() if second is None else (upper / "log").write_text(second)
    publish(0.2)
    assert (real / "log").read_text() == "one"
    time.sleep(0.25)
    publish(0.2)
    assert [each.read_text() for each in real.iterdir()] == [second] * (second is not None)


def test_file_that_changes_all_the_time_is_not_copied_each_time(folders, tmp_path):
    upper, _, publish = folders
    for size in range(30):
        (upper / "log").write_text("x" * size)
        publish(600)
    assert sum(each.is_file() for each in tmp_path.rglob("*")) <= 2
