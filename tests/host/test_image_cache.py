import subprocess
import sys

import pytest

from slxc import cache
from slxc.progress import Progress

RACER = """
import os, signal, sys, time
from slxc.cache import cached
from slxc.progress import Progress

def make(path):
    print("built", flush=True)
    path.write_text("first half, ")
    if sys.argv[1] == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(0.5)  # long enough for the others to arrive
    with path.open("a") as file:
        file.write("second half")

print(cached("image", make, Progress()).read_text())
"""


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "cache"))


def race(*fates):
    command = [sys.executable, "-c", RACER]
    racers = [
        subprocess.Popen([*command, each], stdout=subprocess.PIPE, text=True) for each in fates
    ]
    return sorted("".join(racer.communicate()[0] for racer in racers).splitlines())


def test_racing_builds_build_once_and_all_get_the_whole_file():
    assert race(*["live"] * 4) == ["built", *["first half, second half"] * 4]


def test_killed_build_is_not_taken_for_a_finished_one():
    race("die")
    assert race("live") == ["built", "first half, second half"]


def test_prune_removes_leftovers_and_spares_what_is_kept_or_being_built():
    race("die")
    for name in ("current", "outdated"):
        cache.cached(name, lambda path: path.write_text("1234"), Progress())
    removed = []

    def prune_meanwhile(path):
        path.touch()
        removed.extend(cache.prune(keep=lambda name: name == "current"))

    assert cache.cached("busy", prune_meanwhile, Progress()).exists()
    assert removed == [("image", 12), ("outdated", 4)]
