"""The file of `slxc image save`."""

import bz2
import gzip
import io
import json
import lzma
import random
import tarfile

import pytest
from small_images import cached_files, fill_cache

from slxc import SlxcError, cache
from slxc.archive import Entry, pack
from slxc.imaging import layers_of, load_recipe, saved, store
from slxc.imaging.layers import chain
from slxc.layered import streamed_tar
from slxc.progress import Progress

RECIPE = load_recipe("node-24.11", "x86_64")


@pytest.fixture
def original(tmp_path, monkeypatch):
    """The saving cache's files. Afterwards the cache is another, with one file of its own."""
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "there"))
    fill_cache(RECIPE)
    others = [
        cache.cached_path(store.manifest_name(each))
        for each in (*chain(RECIPE.top), *RECIPE.samples)
    ]
    others.append(cache.cached("guest-1.tar", lambda path: path.write_text("code"), Progress()))
    saved.save(tmp_path / "saved.tar", RECIPE, layers_of(RECIPE, Progress()), others)
    files = cached_files()
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "here"))
    cache.cached_path("own").write_text("kept")
    return files


@pytest.fixture
def whole(original, tmp_path):
    return (tmp_path / "saved.tar").read_bytes()


@pytest.fixture
def load(tmp_path):
    def load(content, architecture="x86_64"):
        (tmp_path / "given").write_bytes(content)
        return saved.load(tmp_path / "given", architecture, Progress())

    return load


@pytest.fixture
def refusal(load):
    def refusal(*arguments):
        with pytest.raises(SlxcError) as failure:
            load(*arguments)
        assert cached_files() == {"own": b"kept"}
        return str(failure.value)

    return refusal


def with_index(whole, edit):
    with tarfile.open(fileobj=io.BytesIO(whole)) as archive:
        files = {each.name: archive.extractfile(each).read() for each in archive}
    edit(index := json.loads(files["slxc.json"]))
    return b"".join(streamed_tar(files | {"slxc.json": json.dumps(index).encode()}))


def in_two_parts(compress):
    return lambda content: compress(content[:999]) + compress(content[999:])


@pytest.mark.parametrize(
    "stored", [bytes, *map(in_two_parts, [gzip.compress, bz2.compress, lzma.compress])]
)
def test_load_gives_what_was_saved(original, whole, load, stored):
    assert load(stored(whole)).image == RECIPE.engine_name
    assert cached_files() == original | {"own": b"kept"}


@pytest.mark.parametrize("stored", [bytes, gzip.compress])
def test_file_that_is_cut_short_anywhere_is_refused(whole, refusal, stored):
    content = stored(whole.rstrip(b"\0"))
    for size in random.Random(0).sample(range(600, len(content) - 60), 40):
        assert "cut short or damaged" in refusal(content[:size])


def test_changed_byte_is_refused(whole, refusal):
    for start in (b"\x1f\x8b\x08", b"BZh junk"):
        assert "cut short or damaged" in refusal(start)
    assert "cut short or damaged" in refusal(whole.replace(b"base built", b"base buIlt"))
    assert "cut short or damaged" in refusal(whole.replace(b"code", b"coda"))


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"hsqs" + bytes(999),
        b"text\n" * 999,
        pack([Entry("/etc/a", b"")]).read(),
    ],
)
def test_other_file_is_refused(original, refusal, content):
    assert "is not a file that `slxc image save` wrote" in refusal(content)


def test_other_architecture_and_newer_format_are_named(whole, refusal):
    assert "for x86_64, and the engine runs on aarch64" in refusal(whole, "aarch64")
    assert "Upgrade slxc" in refusal(with_index(whole, lambda index: index.update(format=2)))


@pytest.mark.parametrize("name", ["../out", "/tmp/out", "..", f"layer-{'0' * 64}.tar"])
def test_name_that_leaves_the_cache_or_belies_its_content_is_refused(whole, refusal, name):
    def rename(index):
        index["files"]["cache/guest-1.tar"]["name"] = name

    assert "damaged" in refusal(with_index(whole, rename))


def test_only_an_earlier_save_is_overwritten(whole, tmp_path):
    saved.check_target(tmp_path / "saved.tar")
    (tmp_path / "cluster.toml").write_text("name = 'mine'")
    for target, cause in [
        ("cluster.toml", "did not write it"),
        ("here", "did not write it"),
        ("absent/saved.tar", "there is no folder"),
    ]:
        with pytest.raises(SlxcError, match=cause):
            saved.check_target(tmp_path / target)
