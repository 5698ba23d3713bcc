"""What is built on each kind of base image, and what is refused."""

import pytest
from small_images import fill_cache

from slxc import ClusterSpec, SlxcError
from slxc.imaging import fallback
from slxc.imaging.layers import BaseImage, OwnSlurm, chain, packages_of
from slxc.imaging.packages import known_packages
from slxc.imaging.recipe import node_recipe
from slxc.imaging.runner import BuildFailed, BuildLog
from slxc.nodes import images_of
from slxc.progress import Progress

EVERYTHING = frozenset(known_packages())
OWN = OwnSlurm("/opt/slurm", "25.05.3")


def recipe_on(*, lacks=(), node="ctl", keys=None, **facts):
    base = BaseImage("site:1", "id", "x86_64", present=EVERYTHING - set(lacks), **facts)
    spec = ClusterSpec(**{"base_image": "site:1"} if keys is None else keys)
    return node_recipe(images_of(spec)[node], "x86_64", base)


def packages_in(recipe):
    return {each.name: each.packages for each in chain(recipe.top)[1:]}


def test_table_knows_all_that_every_node_asks_for():
    asked = {
        each for name in ("brought", "base", "compiler", "slurm") for each in packages_of(name)
    }
    assert asked - EVERYTHING == set()


def test_dnf_installs_what_is_missing_under_its_own_names_and_slurm_is_built():
    keys = {"base_image": "site:1", "packages": ["perl-IO"]}
    lacks = ["python3", "runit", "libmunge-dev", "slurmd"]
    recipe = recipe_on(distribution="dnf", lacks=lacks, keys=keys)
    assert packages_in(recipe) == {
        "brought": (),
        "base": ("python3.11",),
        "compiler": (),
        "slurm": ("munge-devel",),
        "packages": ("perl-IO",),
    }
    brought, *_, slurm, _ = chain(recipe.top)[1:]
    assert b"PROGRAMS='runsvdir runsv sv chpst'" in brought.files[-1].content
    assert (slurm.slurm_source, recipe.fallback) == ("24.11", None)


def test_apt_installs_no_slurm_over_the_images_own():
    layers = packages_in(recipe_on(slurm=OWN))
    assert list(layers) == ["base", "compiler", "own-slurm"]
    assert {"munge", "slurmd", "libslurm-dev"} & {*layers["base"], *layers["compiler"]} == {"munge"}


def test_unfit_image_is_refused_with_all_that_it_lacks():
    keys = {"base_image": "site:1", "slurm": {"version": "24.11"}, "packages": ["tree"]}
    keys["services"] = {"accounting": True, "lmod": True}
    lacks = ["gcc", "python3", "slurmdbd", "slurmrestd", "runit", "nano"]
    with pytest.raises(SlxcError, match="site:1 cannot be a node image") as failure:
        recipe_on(distribution="dnf", has_installer=False, slurm=OWN, lacks=lacks, keys=keys)
    assert failure.value.details.splitlines() == [
        'Slurm 24.11. It has 25.05.3, for which you write version = "25.05"',
        *("Python 3.11 or later", "a C compiler", "slurmdbd", "lmod, which needs apt"),
        "apt or dnf, for `packages`",
    ]


def test_image_of_compute_nodes_needs_no_controller():
    keys = {"nodes": [{"base_image": "site:1"}], "services": {"accounting": True}}
    facts = {"distribution": "dnf", "slurm": OwnSlurm("/usr", "24.11.2")}
    recipe = recipe_on(lacks=["slurmctld", "slurmdbd"], node="cn1", keys=keys, **facts)
    assert "own-slurm" in packages_in(recipe)


def test_packages_of_another_release_lead_to_a_build_now_and_later(tmp_path, monkeypatch):
    def use(recipe):
        if "slurmd" in packages_in(recipe)["base"]:
            (log := BuildLog(Progress(), ["step"]))("slxc-other-slurm: 26.11\n")
            raise BuildFailed("node", log)
        return recipe

    monkeypatch.setenv("SLXC_CACHE_DIR", str(tmp_path))
    recipe = node_recipe(images_of(ClusterSpec(slurm={"version": "26.05"}))["ctl"], "x86_64", None)
    assert fallback.current(recipe) == recipe
    built = fallback.attempt(recipe, use, Progress())
    assert (built.top.slurm_source, built.root.suite) == ("26.05", "trixie")
    assert fallback.current(recipe) == built
    fill_cache(recipe)
    assert fallback.current(recipe) == recipe
