"""The images that slxc can build, as images/recipes.toml lists them."""

import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from slxc import paths
from slxc.archive import Entry, digest
from slxc.errors import SlxcError, suggest
from slxc.imaging.layers import (
    BaseImage,
    Debian,
    Layer,
    PackageLayer,
    Root,
    chain,
    folder_of,
    layer_on,
    packages_of,
    root_of,
    scripts,
)
from slxc.imaging.node_layers import node_layers
from slxc.imaging.packages import known_packages
from slxc.layout import script_path
from slxc.nodes import NodeImage, image_of
from slxc.spec import ClusterSpec
from slxc.spec.releases import PACKAGED_RELEASES, release_named
from slxc.spec.slurm import Slurm

_SUFFIXES = {"tar": "tar", "squashfs": "sqsh"}


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    format: str
    top: Layer
    fallback: "Recipe | None" = None
    """It builds Slurm, for when the packages turn out to be of another release."""

    @property
    def root(self) -> Root:
        return root_of(self.top)

    @property
    def architecture(self) -> str:
        return self.root.architecture

    def samples_of(self, layer: Layer) -> list["Sample"]:
        names = layer.samples if isinstance(layer, PackageLayer) else ()
        return [Sample(load_recipe(name, self.architecture)) for name in names]

    @cached_property
    def samples(self) -> list["Sample"]:
        return [sample for layer in chain(self.top) for sample in self.samples_of(layer)]

    @cached_property
    def digest(self) -> str:
        packing = scripts("squash") if self.format == "squashfs" else []
        return digest(packing, self.top.digest, *(each.digest for each in self.samples))

    @property
    def engine_name(self) -> str:
        return f"{self.name}-{self.digest}"

    @property
    def file_name(self) -> str:
        return f"{self.engine_name}.{_SUFFIXES[self.format]}"


@dataclass(frozen=True)
class Sample:
    """A layer of nodes with an image for jobs, in /srv/images and in the cluster's registry."""

    recipe: Recipe
    depth = 1

    @property
    def name(self) -> str:
        return f"sample-{self.recipe.name}"

    @cached_property
    def digest(self) -> str:
        return digest([Entry("", registry_add())], self.recipe.digest)


def registry_add() -> Path:
    return folder_of("base") / f"root{script_path('registry-add.py')}"


def node_recipe(image: NodeImage, architecture: str, base: BaseImage | None) -> Recipe:
    table = _tables()["node"]
    toolbox = load_recipe("toolbox", architecture).top
    assert isinstance(toolbox, PackageLayer)

    def recipe(root: Root, *, is_packaged: bool) -> Recipe:
        top = node_layers(image, root, table["layers"], toolbox, is_packaged=is_packaged)
        return Recipe(f"node-{image.slurm}", table["description"], table["format"], top)

    for_a_build = base or Debian(release_named(image.slurm).built_on, architecture)
    built = recipe(for_a_build, is_packaged=False)
    if not image.is_packaged or (base and (base.slurm or base.installer != "apt")):
        return built
    packaged = recipe(base or Debian(image.debian or "", architecture), is_packaged=True)
    return replace(packaged, fallback=built)


def all_recipes(architecture: str) -> list[Recipe]:
    return [load_recipe(name, architecture) for name in _names()]


def load_recipe(name: str, architecture: str) -> Recipe:
    if name not in _names():
        raise SlxcError(f"there is no image recipe {name!r}", cure=suggest(name, _names()))
    if name.startswith("node-"):
        spec = ClusterSpec(slurm=Slurm(version=name.removeprefix("node-")))
        return node_recipe(image_of(spec), architecture, None)
    table = _tables()[name]
    top: Layer = Debian(table["suite"], architecture)
    for layer in table["layers"]:
        programs = (each for package in known_packages().values() for each in package.brought)
        variables = {"PROGRAMS": " ".join(programs)} if layer == "toolbox" else {}
        top = layer_on(top, layer, packages_of(layer), variables)
    return Recipe(name, table["description"], table["format"], top)


def _names() -> list[str]:
    return sorted({*_tables(), *(f"node-{each}" for each in PACKAGED_RELEASES)} - {"node"})


def _tables() -> dict[str, Any]:
    return tomllib.loads((paths.IMAGES / "recipes.toml").read_text(encoding="utf-8"))
