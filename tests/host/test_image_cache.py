import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from slxc import SlxcError, cache, paths
from slxc.imaging import build, load_recipe
from slxc.imaging.recipe import BaseImage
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


def test_digest_follows_content_and_included_images_but_not_place_or_umask(tmp_path, monkeypatch):
    original = load_recipe("node-24.11", "x86_64").digest
    monkeypatch.setattr(paths, "IMAGES", shutil.copytree(paths.IMAGES, tmp_path / "images"))
    (paths.IMAGES / "node/root/usr/libexec/slxc/run-as").chmod(0o600)
    assert load_recipe("node-24.11", "x86_64").digest == original

    with (paths.IMAGES / "debian/customize.sh").open("a") as script:
        script.write("true\n")
    assert load_recipe("node-24.11", "x86_64").digest != original


def test_recipes_reason_to_fail_outlasts_the_quoted_script():
    node = load_recipe("node-24.11", "x86_64")
    recipe = replace(node, include=(), base=BaseImage("base", "sha256:0"))

    def fail_as_mmdebstrap_does(_image, _job, say):
        for line in ["slxc: Name a newer base_image.\n", *recipe.script.splitlines(keepends=True)]:
            say(line)
        return False

    with pytest.raises(SlxcError, match="Name a newer base_image"):
        build(recipe, Progress(), fail_as_mmdebstrap_does)
