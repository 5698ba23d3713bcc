"""The images that slxc can build, as images/recipes.toml lists them."""

import tomllib
from dataclasses import dataclass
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
    chain,
    folder_of,
    layer_on,
    scripts,
)
from slxc.layout import script_path
from slxc.nodes import NodeImage
from slxc.spec import ClusterSpec

_SUFFIXES = {"tar": "tar", "squashfs": "sqsh"}


@dataclass(frozen=True)
class Recipe:
    name: str
    description: str
    format: str
    top: Layer

    @property
    def root(self) -> Debian | BaseImage:
        root = chain(self.top)[0]
        assert not isinstance(root, PackageLayer)
        return root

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
    suite = table["variants"][ClusterSpec().slurm.version if base else image.release]
    top = _stacked(base or Debian(suite, architecture), table, image.release)
    for name, packages in image.layers:
        top = layer_on(top, name, image.release, packages)
    return Recipe(f"node-{image.release}", table["description"], table["format"], top)


def all_recipes(architecture: str) -> list[Recipe]:
    return [load_recipe(name, architecture) for name in sorted(_variants())]


def load_recipe(name: str, architecture: str) -> Recipe:
    if name not in (variants := _variants()):
        raise SlxcError(f"there is no image recipe {name!r}", cure=suggest(name, variants))
    table, release, suite = variants[name]
    top = _stacked(Debian(suite, architecture), table, release)
    return Recipe(name, table["description"], table["format"], top)


def _stacked(top: Layer, table: dict[str, Any], release: str) -> Layer:
    for name in table["layers"]:
        top = layer_on(top, name, release)
    return top


def _variants() -> dict[str, tuple[dict[str, Any], str, str]]:
    """Each recipe's table, release of Slurm and suite of Debian."""
    return {
        "-".join(filter(None, [name, release])): (table, release, suite)
        for name, table in _tables().items()
        for release, suite in (table.get("variants") or {"": table["suite"]}).items()
    }


def _tables() -> dict[str, Any]:
    return tomllib.loads((paths.IMAGES / "recipes.toml").read_text(encoding="utf-8"))
