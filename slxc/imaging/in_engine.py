"""Images in the cache and in the engine."""

import platform
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from slxc import cache, imaging
from slxc.backends import Backend, connect, users_images
from slxc.errors import SlxcError
from slxc.imaging import BaseImage, Recipe, all_recipes, load_recipe
from slxc.imaging.scripts import Build
from slxc.nodes import NodeImage, image_of
from slxc.progress import Progress
from slxc.spec import ClusterSpec, is_offline


@dataclass(frozen=True)
class ImageStatus:
    name: str
    digest: str
    description: str
    size: int | None
    """Of the cached file, if there is one."""
    in_engine: bool


def node_recipe(image: NodeImage, architecture: str) -> Recipe:
    release = ClusterSpec().slurm.version if image.base else image.release
    recipe = load_recipe(f"node-{release}", architecture)
    samples = [
        (f"/srv/images/{each}.sqsh", load_recipe(each, architecture)) for each in image.samples
    ]
    return replace(
        recipe,
        include=(*recipe.include, *samples),
        packages=tuple(dict.fromkeys([*recipe.packages, *image.packages])),
        variant=image.release,
        base=BaseImage(image.base, _image_id(image.base)) if image.base else None,
    )


def named_recipes(names: Sequence[str], spec: ClusterSpec) -> list[Recipe]:
    """`node` is the spec's own. With no engine to ask, the architecture is this host's."""
    try:
        architecture = connect(spec.backend).host_facts().architecture
    except SlxcError:
        architecture = platform.machine()
    return [
        node_recipe(image_of(spec), architecture)
        if name == "node"
        else load_recipe(name, architecture)
        for name in names
    ]


def build(recipe: Recipe, progress: Progress) -> Path:
    return imaging.build(recipe, progress, _in_container)


def ensure_node_image(backend: Backend, spec: ClusterSpec, progress: Progress) -> str:
    """The node image's name in the engine, after building and importing it if need be."""
    return ensure_image(
        backend, node_recipe(image_of(spec), backend.host_facts().architecture), progress
    )


def ensure_image(backend: Backend, recipe: Recipe, progress: Progress) -> str:
    name = _engine_name(recipe)
    if name not in backend.images.names():
        with cache.locked(f"{backend.name}-{name}", progress):
            if name not in backend.images.names():
                root_filesystem = build(recipe, progress)
                progress.step(f"Importing the {recipe.name} image into the engine")
                backend.images.add(name, root_filesystem)
    return name


def image_statuses(backends: Sequence[Backend], spec: ClusterSpec) -> Iterator[ImageStatus]:
    in_engine = {name for backend in backends for name in backend.images.names()}
    for recipe in _current_recipes(backends, spec):
        file = cache.cached_path(recipe.file_name)
        size = file.stat().st_size if file.exists() else None
        yield ImageStatus(
            recipe.name, recipe.digest, recipe.description, size, _engine_name(recipe) in in_engine
        )


def prune(backends: Sequence[Backend], spec: ClusterSpec, *, everything: bool) -> Iterator[str]:
    """Delete what no current recipe uses, or `everything` that no cluster uses."""
    current = [] if everything else _current_recipes(backends, spec)
    for name, size in cache.prune(keep={recipe.file_name for recipe in current}.__contains__):
        yield f"{name} ({size / 2**20:.1f} MiB) from the cache"
    for backend in backends:
        for name in backend.images.remove_abandoned_builds():
            yield f"an unfinished {name} from {backend.name}"
        for name in sorted(backend.images.names() - set(map(_engine_name, current))):
            if backend.images.remove(name):
                yield f"{name} from {backend.name}"


def _current_recipes(backends: Sequence[Backend], spec: ClusterSpec) -> list[Recipe]:
    """The stock ones, and the spec's own unless its base image is yet to be pulled."""
    recipes = []
    for architecture in sorted({_architecture(backend) for backend in backends}):
        recipes += all_recipes(architecture)
        if not spec.base_image or users_images().find(spec.base_image):
            own = node_recipe(image_of(spec), architecture)
            if own not in recipes:
                recipes.append(replace(own, description="The cluster's own node image"))
    return recipes


def _architecture(backend: Backend) -> str:
    """An engine that can run no cluster may still be one whose images are listed."""
    try:
        return backend.host_facts().architecture
    except SlxcError:
        return platform.machine()


def _engine_name(recipe: Recipe) -> str:
    return f"{recipe.name}-{recipe.digest}"


def _image_id(name: str) -> str:
    return users_images().require(name, may_pull=not is_offline())


def _in_container(image: str, job: Build, say: Callable[[str], None]) -> bool:
    return users_images().run_build(
        _image_id(image), job.script, job.added, job.result, job.output, say
    )
