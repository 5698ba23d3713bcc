"""Images in the cache and in the engine."""

from collections.abc import Iterator
from dataclasses import dataclass

from slxc import cache
from slxc.backends import Backend
from slxc.imaging import Recipe, all_recipes, build, load_recipe
from slxc.progress import Progress

NODE_RECIPE = "node"


@dataclass(frozen=True)
class ImageStatus:
    name: str
    digest: str
    description: str
    size: int | None
    """Of the cached file, if there is one."""
    in_engine: bool


def ensure_node_image(backend: Backend, progress: Progress) -> str:
    """The node image's name in the engine, after building and importing it if need be."""
    recipe = load_recipe(NODE_RECIPE)
    name = _engine_name(recipe)
    if name not in backend.images.names():
        with cache.locked(name, progress):
            if name not in backend.images.names():
                root_filesystem = build(recipe, progress)
                progress.step("Importing the node image into the engine")
                backend.images.add(name, root_filesystem)
    return name


def image_statuses(backend: Backend) -> Iterator[ImageStatus]:
    in_engine = backend.images.names()
    for recipe in all_recipes():
        file = cache.cached_path(recipe.file_name)
        size = file.stat().st_size if file.exists() else None
        yield ImageStatus(
            recipe.name, recipe.digest, recipe.description, size, _engine_name(recipe) in in_engine
        )


def prune(backend: Backend, *, everything: bool) -> Iterator[str]:
    """Delete what today's recipes do not use, or `everything` that no cluster uses."""
    current = [] if everything else all_recipes()
    for name, size in cache.prune(keep={recipe.file_name for recipe in current}.__contains__):
        yield f"{name} ({size / 2**20:.1f} MiB) from the cache"
    for name in sorted(backend.images.names() - set(map(_engine_name, current))):
        if backend.images.remove(name):
            yield f"{name} from the engine"


def _engine_name(recipe: Recipe) -> str:
    return f"{recipe.name}-{recipe.digest}"
