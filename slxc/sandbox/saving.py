"""All that a cluster needs to start with no mirror, in one file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from slxc import cache
from slxc.backends import Backend
from slxc.connection.lock import cluster_lock
from slxc.imaging import Recipe, built, fallback, saved, store
from slxc.imaging.in_engine import ensure_image, recipe_for
from slxc.imaging.layers import chain
from slxc.layered import LayerFile
from slxc.nodes import images_of
from slxc.nodes.code import Code
from slxc.progress import Progress
from slxc.sandbox.reloading import software_of
from slxc.spec import ClusterSpec


def save_images(
    backend: Backend, spec: ClusterSpec, architecture: str, target: Path, progress: Progress
) -> list[str]:
    """Gives the names of the node images."""
    saved.check_target(target)
    images = images_of(spec)
    made = {
        image: built(recipe_for(image, architecture), progress)
        for image in dict.fromkeys(images.values())
    }
    names = [name for each in made.values() for name in _names_in_cache(*each)]
    if architecture == backend.host_facts().architecture:
        in_engine = {
            image: ensure_image(backend, each[0], progress) for image, each in made.items()
        }
        software_on = software_of(backend, Code.of(spec), progress)
        for software in dict.fromkeys(software_on(n, in_engine[images[n]]) for n in images):
            with cluster_lock(spec.name, progress), software.builder(spec.name) as builder:
                software.for_new_nodes(builder)
            names += software.cached_names()
    (first, layers), *more = made.values()
    others = [each for each in map(cache.cached_path, dict.fromkeys(names)) if each.exists()]
    more_images = [recipe.engine_name for recipe, _ in more]
    progress.step(f"Writing {target}")
    saved.save(target, first, layers, others, more_images)
    return [first.engine_name, *more_images]


def _names_in_cache(recipe: Recipe, layers: Sequence[LayerFile]) -> Iterator[str]:
    yield from (fallback.note_name(recipe), *(each.path.name for each in layers))
    # Of a lower layer, another build may be cached than the one that this image has.
    own = {each.sha256 for each in layers}
    for layer in (*chain(recipe.top), *recipe.samples):
        if (stack := store.stack_of(layer)) and stack[-1].sha256 in own:
            yield store.manifest_name(layer)
