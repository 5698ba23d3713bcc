"""Images in the cache and in the engine."""

import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from slxc import cache
from slxc.architectures import KNOWN, linux_name
from slxc.backends import Backend, connect, users_images
from slxc.errors import SlxcError
from slxc.imaging import fallback, store
from slxc.imaging.build import layers_of, lists_name
from slxc.imaging.layers import BaseImage, chain
from slxc.imaging.node_layers import UnfitImage
from slxc.imaging.recipe import Recipe, all_recipes, load_recipe, node_recipe
from slxc.imaging.survey import base_image, survey_name
from slxc.nodes import NodeImage, image_of, images_of
from slxc.progress import Progress
from slxc.spec import ClusterSpec


@dataclass(frozen=True)
class ImageStatus:
    name: str
    digest: str
    description: str
    size: int | None
    """In the cache, if it is there. Images that share a layer each count it."""
    in_engine: bool


def recipe_of(spec: ClusterSpec, architecture: str) -> Recipe:
    """That of the controller's image."""
    return recipe_for(image_of(spec), architecture)


def recipes_of(spec: ClusterSpec, architecture: str) -> list[Recipe]:
    return [recipe_for(each, architecture) for each in dict.fromkeys(images_of(spec).values())]


def recipe_for(image: NodeImage, architecture: str) -> Recipe:
    base = base_image(image.base, architecture) if image.base else None
    return fallback.current(node_recipe(image, architecture, base))


def architecture_for(spec: ClusterSpec, asked: str | None = None) -> str:
    """The engine's unless another is asked for. With no engine to ask, it is this machine's."""
    if asked is not None:
        if linux_name(asked) not in KNOWN:
            cure = f"Write {' or '.join(KNOWN)}."
            raise SlxcError(f"slxc has no images for the architecture {asked!r}", cure=cure)
        return linux_name(asked)
    try:
        return _architecture(connect(spec.backend))
    except SlxcError:
        return _of_this_machine()


def named_recipes(
    names: Sequence[str], spec: ClusterSpec, architecture: str | None = None
) -> list[Recipe]:
    """`node` stands for the spec's own."""
    architecture = architecture_for(spec, architecture)
    return [
        recipe
        for name in names
        for recipe in (
            recipes_of(spec, architecture)
            if name == "node"
            else [fallback.current(load_recipe(name, architecture))]
        )
    ]


def ensure_node_image(backend: Backend, spec: ClusterSpec, progress: Progress) -> str:
    """The name of the controller's image in the engine, built and imported if need be."""
    return ensure_image(backend, recipe_of(spec, backend.host_facts().architecture), progress)


def ensure_image(backend: Backend, recipe: Recipe, progress: Progress) -> str:
    return fallback.attempt(recipe, lambda each: _imported(backend, each, progress), progress)


def _imported(backend: Backend, recipe: Recipe, progress: Progress) -> str:
    name = recipe.engine_name
    if name not in backend.images.names():
        with cache.locked(f"{backend.name}-{name}", progress):
            if name not in backend.images.names():
                layers = layers_of(recipe, progress)
                progress.step(f"Importing the {recipe.name} image into the engine")
                backend.images.add(name, layers)
    return name


def image_statuses(backends: Sequence[Backend], spec: ClusterSpec) -> Iterator[ImageStatus]:
    in_engine = {name for backend in backends for name in backend.images.names()}
    for recipe in _current_recipes(backends, spec):
        is_there = recipe.engine_name in in_engine
        yield ImageStatus(recipe.name, recipe.digest, recipe.description, _size(recipe), is_there)


def prune(backends: Sequence[Backend], spec: ClusterSpec, *, everything: bool) -> Iterator[str]:
    """Delete what no current recipe uses, or `everything` that no cluster uses."""
    current = [] if everything else _current_recipes(backends, spec)
    kept = {name for recipe in current for name in _cached_for(recipe)}
    for name, size in cache.prune(keep=kept.__contains__):
        yield f"{name} ({size / 2**20:.1f} MiB) from the cache"
    for backend in backends:
        for name in backend.images.remove_abandoned_builds():
            yield f"an unfinished {name} from {backend.name}"
        for name in sorted(backend.images.names() - {each.engine_name for each in current}):
            if backend.images.remove(name):
                yield f"{name} from {backend.name}"


def _cached_for(recipe: Recipe) -> Iterator[str]:
    yield from (recipe.file_name, lists_name(recipe.root), fallback.note_name(recipe))
    if isinstance(recipe.root, BaseImage):
        yield survey_name(recipe.root.id)
    for layer in (*chain(recipe.top), *recipe.samples):
        yield from store.names_of(layer)


def _size(recipe: Recipe) -> int | None:
    if (file := cache.cached_path(recipe.file_name)).exists():
        return file.stat().st_size
    stacks = [store.stack_of(each) or [] for each in (recipe.top, *recipe.samples)]
    sizes = [each.path.stat().st_size for stack in stacks for each in stack]
    return sum(sizes) if all(stacks) else None


def _current_recipes(backends: Sequence[Backend], spec: ClusterSpec) -> list[Recipe]:
    """The stock ones, and the spec's own unless a base image is yet to be pulled, or is unfit."""
    recipes: list[Recipe] = []
    for architecture in sorted({_architecture(backend) for backend in backends}):
        recipes += map(fallback.current, all_recipes(architecture))
        for image in filter(is_at_hand, dict.fromkeys(images_of(spec).values())):
            with suppress(UnfitImage):
                if (own := recipe_for(image, architecture)) not in recipes:
                    recipes.append(replace(own, description="The cluster's own node image"))
    return recipes


def is_at_hand(image: NodeImage) -> bool:
    """Whether its recipe can be known without a pull."""
    return not image.base or bool(users_images().find(image.base))


def _architecture(backend: Backend) -> str:
    """An engine that can run no cluster may still be one whose images are listed."""
    try:
        return backend.host_facts().architecture
    except SlxcError:
        return _of_this_machine()


def _of_this_machine() -> str:
    return linux_name(platform.machine())
