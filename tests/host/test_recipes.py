"""Which layers an image has, and what is built again."""

import os
import shutil
import threading
import time

import pytest
from small_images import fill_cache

from slxc import ClusterSpec, SlxcError, paths
from slxc.imaging import host, layers_of, load_recipe, store
from slxc.imaging.build import _Build
from slxc.imaging.in_engine import recipe_of
from slxc.imaging.layers import chain
from slxc.imaging.runner import BuildFailed, BuildLog
from slxc.progress import Progress


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "cache"))


class Heard(Progress):
    def __init__(self):
        self.steps, self.counts = [], []
        self.step = self.note = self.steps.append

    def count(self, done, total):
        self.counts.append((done, total))


def layers(**keys):
    return chain(recipe_of(ClusterSpec(**keys), "x86_64").top)


def test_services_and_packages_lie_on_the_default_layers():
    default = layers()
    services = layers(services={"accounting": True, "ssh": True, "mail": True})
    more = layers(services={"accounting": True, "ssh": True, "mail": True}, packages=["tree"])
    assert [each.name for each in default] == ["debian-trixie", "base", "compiler"]
    assert (services[:3], more[:5]) == (default, services)
    assert [each.name for each in more[3:]] == ["accounting", "mail", "packages"]
    assert layers(services={"ssh": True})[-1].digest == services[3].digest


def test_architectures_share_no_layer():
    def digests(architecture):
        recipe = load_recipe("node-24.11", architecture)
        return {each.digest for each in (*chain(recipe.top), *recipe.samples)}

    assert digests("x86_64").isdisjoint(digests("aarch64"))


def test_digest_follows_content_and_samples_but_not_place_or_umask(tmp_path, monkeypatch):
    original = load_recipe("node-24.11", "x86_64")
    digests = original.digest, original.top.digest
    monkeypatch.setattr(paths, "IMAGES", shutil.copytree(paths.IMAGES, tmp_path / "images"))
    (paths.IMAGES / "layers/base/root/usr/libexec/slxc/run-as").chmod(0o600)
    assert load_recipe("node-24.11", "x86_64").digest == digests[0]

    with (paths.IMAGES / "layers/sample/customize.sh").open("a") as script:
        script.write("true\n")
    changed = load_recipe("node-24.11", "x86_64")
    assert (changed.digest != digests[0], changed.top.digest) == (True, digests[1])


def test_layer_stays_on_the_very_files_that_it_was_built_on():
    """The same inputs give other files after Debian's updates, with another list of packages."""
    with_tree = recipe_of(ClusterSpec(packages=["tree"]), "x86_64")
    fill_cache(with_tree, "before the updates")
    before = store.stack_of(with_tree.top)
    fill_cache(default := load_recipe("node-24.11", "x86_64"), "after them")
    assert store.stack_of(with_tree.top) == before
    assert store.stack_of(default.top) != before[:3]

    before[0].path.unlink()
    assert store.stack_of(with_tree.top) is None


def test_cached_image_says_nothing_and_has_its_sample_under_the_base():
    fill_cache(recipe := load_recipe("node-24.11", "x86_64"))
    files = layers_of(recipe, heard := Heard())
    assert [each.path.read_bytes().partition(b"\0")[0] for each in files] == [
        *(b"debian-trixie", b"sample-debian", b"base", b"compiler")
    ]
    assert heard.steps == []


def test_progress_counts_each_layers_packages():
    log = BuildLog(heard := Heard(), ["first", "second"])
    install = ["Unpacking a ...\n", "Setting up a ...\n"]
    for line in [
        *("slxc-layer: 0\n", "0 upgraded, 2 newly installed, 0 to remove\n", *install, *install),
        *("slxc-layer: 1\n", "0 upgraded, 1 newly installed, 0 to remove\n", *install),
    ]:
        log(line)
    assert (heard.steps, heard.counts) == (["first", "second"], [(1, 2), (2, 2), (1, 1)])


@pytest.mark.parametrize(
    ("said", "cure"),
    [
        ("slxc: Name a newer base_image.", "Name a newer base_image."),
        ("E: Unable to locate package tre", "Check the names in `packages`"),
        ("dpkg: failed to write (No space left on device)", "Free some space"),
        ("E: Failed to fetch", "can reach a Debian mirror"),
    ],
)
def test_reason_of_a_failure_gives_its_cure(said, cure):
    log = BuildLog(Progress(), ["step"])
    log(f"{said}\n")
    assert cure in BuildFailed("node", log).cure


@pytest.mark.parametrize(("status", "where"), [(0, "on the host"), (1, "in a container")])
def test_image_is_built_in_a_container_where_user_namespaces_are_refused(
    tmp_path, monkeypatch, status, where
):
    def fail_in(place):
        def fail(*_, **__):
            raise SlxcError(place)

        return fail

    for tool in ("mmdebstrap", "tar2sqfs", "gpg", "newuidmap"):
        (tmp_path / tool).write_text(f"#!/bin/sh\nexit {status}\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(host, "_KEYRING", tmp_path)
    monkeypatch.setattr(host, "_has_subordinate_ids", lambda: True)
    monkeypatch.setattr(host, "run_script", fail_in("on the host"))
    require = "slxc.backends.docker.users_images.DockerUsersImages.require"
    monkeypatch.setattr(require, fail_in("in a container"))
    with pytest.raises(SlxcError, match=where) as failure:
        layers_of(load_recipe("debian", os.uname().machine), Progress())
    assert ("user namespaces are refused" in failure.value.cure) == bool(status)


def test_sample_that_is_pruned_during_the_build_is_missed(monkeypatch):
    def build_and_prune(*_):
        fill_cache(recipe)
        store.stack_of(recipe.samples[0])[0].path.unlink()
        return store.stack_of(recipe.top)

    fill_cache(recipe := load_recipe("node-24.11", "x86_64"))
    store.stack_of(recipe.top)[-1].path.unlink()
    monkeypatch.setattr(_Build, "_build_on_root", build_and_prune)
    with pytest.raises(SlxcError, match="sample-debian was pruned"):
        layers_of(recipe, Progress())


def test_failed_build_ends_that_of_its_sample(monkeypatch):
    def fail(*_):
        has_begun.wait(30)
        raise SlxcError("no such package")

    def report_for_long(_, progress, __):
        has_begun.set()
        try:
            for _ in range(3000):
                progress.detail("still building")
                time.sleep(0.01)
        finally:
            has_ended.set()

    fill_cache(recipe := load_recipe("node-24.11", "x86_64"))
    for layer in (recipe.top, *recipe.samples):
        store.stack_of(layer)[-1].path.unlink()
    has_begun, has_ended = threading.Event(), threading.Event()
    monkeypatch.setattr(_Build, "_build_on_root", fail)
    monkeypatch.setattr(_Build, "_build_sample", report_for_long)
    with pytest.raises(SlxcError, match="no such package"):
        layers_of(recipe, Progress())
    assert has_ended.is_set()
