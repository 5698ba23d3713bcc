"""SLXC_CACHE_DIR may name a folder that holds the user's own files, or an earlier release's."""

import shutil

import pytest

from slxc import SlxcError, cache
from slxc.paths import cache_dir
from slxc.progress import Progress

IMAGE = "node-24.11-0123456789abcdef.tar"
USERS_FILES = [
    f"built/{IMAGE}",
    "built/results/run.csv",
    "clusters/thesis/bin/srun",
    "locks/new",
    "partial/new/draft",
    "test-clusters/thesis",
    "unfinished/thesis",
]


@pytest.fixture
def chosen(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "default"))
    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path / "chosen"))
    (tmp_path / "chosen").mkdir()
    return tmp_path / "chosen"


def fill(folder, names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("there before")


def get(name):
    return cache.cached(name, lambda path: path.write_text("built now"), Progress())


def prune_all():
    return [name for name, _ in cache.prune(keep=lambda _: False)]


@pytest.mark.parametrize("through_links", [False, True])
def test_users_files_outlast_builds_prune_and_down(slxc, chosen, tmp_path, through_links):
    home = tmp_path / "elsewhere" if through_links else chosen
    fill(home, USERS_FILES)
    if through_links:
        for folder in home.iterdir():
            (chosen / folder.name).symlink_to(folder)

    get("new")
    get(IMAGE)
    assert sorted(prune_all()) == ["new", IMAGE]
    no_engines = {"DOCKER_HOST": f"unix://{tmp_path}/none", "LXD_DIR": str(tmp_path / "none")}
    slxc.env |= no_engines | {"SLXC_CACHE_DIR": str(chosen), "SLXC_CLUSTER": "thesis"}
    assert "no Docker engine answers" in slxc.error("down")

    assert [name for name in USERS_FILES if not (chosen / name).exists()] == []
    assert {(chosen / name).read_text() for name in USERS_FILES} == {"there before"}
    # What `down` removes with an engine, and the clusters that pytest's pool removes.
    assert [*cache_dir("clusters").iterdir(), *cache_dir("test-clusters").iterdir()] == []


@pytest.mark.parametrize("kind", ["folder", "file", "link", "broken link"])
def test_users_own_slxc_cache_is_refused(chosen, kind):
    fill(chosen, ["mine/built/results"])
    taken = chosen / "slxc-cache"
    if kind == "folder":
        shutil.copytree(chosen / "mine", taken)
    elif kind == "file":
        taken.touch()
    else:
        taken.symlink_to("mine" if kind == "link" else "nowhere")
    before = sorted(chosen.rglob("*"))
    with pytest.raises(SlxcError, match=r"(?s)slxc did not make .*slxc-cache.*SLXC_CACHE_DIR"):
        prune_all()
    assert sorted(chosen.rglob("*")) == before


def test_prune_does_not_follow_links(chosen):
    fill(chosen, ["mine/results"])
    for folder in ("built", "partial"):
        (cache_dir(folder) / "link").symlink_to(chosen / "mine")
    assert prune_all() == ["link", "link"]
    assert (chosen / "mine/results").exists()


def test_earlier_releases_image_serves_until_it_is_replaced(chosen):
    fill(chosen, [f"built/{IMAGE}"])
    assert get(IMAGE) == chosen / "built" / IMAGE
    cache.cached_path(IMAGE).unlink()
    assert get(IMAGE).read_text() == "built now"
    assert (chosen / "built" / IMAGE).read_text() == "there before"


def test_earlier_releases_image_is_built_again_once_the_user_deletes_it(chosen):
    fill(chosen, [f"built/{IMAGE}"])
    get(IMAGE)
    (chosen / "built" / IMAGE).unlink()
    assert get(IMAGE).read_text() == "built now"
    assert list((chosen / "built").iterdir()) == []


@pytest.mark.usefixtures("chosen")
@pytest.mark.parametrize("is_named", [False, True])
def test_default_place_keeps_its_layout(tmp_path, monkeypatch, is_named):
    default = tmp_path / "default/slxc"
    monkeypatch.setenv("SLXC_CACHE_DIR", str(default) if is_named else "")
    fill(default, [f"built/{IMAGE}"])
    assert get(IMAGE) == default / "built" / IMAGE
    assert prune_all() == [IMAGE]
    assert list((default / "built").iterdir()) == []


@pytest.mark.parametrize("is_default", [False, True])
def test_cache_can_be_passed_on_to_a_process_with_another_home(chosen, monkeypatch, is_default):
    monkeypatch.setenv("SLXC_CACHE_DIR", "" if is_default else str(chosen))
    locks = cache_dir("locks")
    monkeypatch.setenv("SLXC_CACHE_DIR", str(cache_dir("")))
    monkeypatch.setenv("XDG_CACHE_HOME", str(chosen / "another"))
    assert cache_dir("locks") == locks
