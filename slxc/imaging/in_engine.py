"""Images in the cache and in the engine."""

import platform
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from slxc import cache
from slxc.architectures import KNOWN, linux_name
from slxc.backends import Backend, connect, users_images
from slxc.errors import SlxcError
from slxc.imaging import store
from slxc.imaging.build import layers_of, lists_name
from slxc.imaging.layers import BaseImage, chain
from slxc.imaging.recipe import Recipe, all_recipes, load_recipe, node_recipe
from slxc.nodes import image_of
from slxc.progress import Progress
from slxc.spec import ClusterSpec, is_offline


@dataclass(frozen=True)
class ImageStatus:
    name: str
    digest: str
    description: str
    size: int | None
    """In the cache, if it is there. Images that share a layer each count it."""
    in_engine: bool


def recipe_of(spec: ClusterSpec, architecture: str) -> Recipe:
    base = None
    if name := spec.base_image:
        base = BaseImage(
            name, users_images().require(name, may_pull=not is_offline()), architecture
        )
    return node_recipe(image_of(spec), architecture, base)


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
    """`node` is the spec's own."""
    architecture = architecture_for(spec, architecture)
    return [
        recipe_of(spec, architecture) if name == "node" else load_recipe(name, architecture)
        for name in names
    ]


def ensure_node_image(backend: Backend, spec: ClusterSpec, progress: Progress) -> str:
    """The node image's name in the engine, after building and importing it if need be."""
    return ensure_image(backend, recipe_of(spec, backend.host_facts().architecture), progress)


def ensure_image(backend: Backend, recipe: Recipe, progress: Progress) -> str:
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
    yield from (recipe.file_name, lists_name(recipe.root))
    for layer in (*chain(recipe.top), *recipe.samples):
        yield from store.names_of(layer)


def _size(recipe: Recipe) -> int | None:
    if (file := cache.cached_path(recipe.file_name)).exists():
        return file.stat().st_size
    stacks = [store.stack_of(each) or [] for each in (recipe.top, *recipe.samples)]
    sizes = [each.path.stat().st_size for stack in stacks for each in stack]
    return sum(sizes) if all(stacks) else None


def _current_recipes(backends: Sequence[Backend], spec: ClusterSpec) -> list[Recipe]:
    """The stock ones, and the spec's own unless its base image is yet to be pulled."""
    recipes = []
    for architecture in sorted({_architecture(backend) for backend in backends}):
        recipes += all_recipes(architecture)
        if not spec.base_image or users_images().find(spec.base_image):
            own = recipe_of(spec, architecture)
            if own not in recipes:
                recipes.append(replace(own, description="The cluster's own node image"))
    return recipes


def _architecture(backend: Backend) -> str:
    """An engine that can run no cluster may still be one whose images are listed."""
    try:
        return backend.host_facts().architecture
    except SlxcError:
        return _of_this_machine()


def _of_this_machine() -> str:
    return linux_name(platform.machine())
