"""All that a cluster needs to start with no mirror, in one file."""

from pathlib import Path

from slxc import cache
from slxc.backends import Backend
from slxc.connection.lock import cluster_lock
from slxc.imaging import Recipe, layers_of, saved, store
from slxc.imaging.in_engine import ensure_image, recipe_of
from slxc.imaging.layers import chain
from slxc.nodes.code import Code
from slxc.progress import Progress
from slxc.sandbox.builder import Builder
from slxc.sandbox.software import Software
from slxc.spec import ClusterSpec


def save_images(
    backend: Backend, spec: ClusterSpec, architecture: str, target: Path, progress: Progress
) -> str:
    """Gives the node image's name."""
    saved.check_target(target)
    recipe = recipe_of(spec, architecture)
    layers = layers_of(recipe, progress)
    can_run = architecture == backend.host_facts().architecture
    builds = _build_software(backend, spec, recipe, progress) if can_run else []
    # Of a lower layer, another build may be cached than the one that this image has.
    own = {each.sha256 for each in layers}
    manifests = [
        store.manifest_name(layer)
        for layer in (*chain(recipe.top), *recipe.samples)
        if (stack := store.stack_of(layer)) and stack[-1].sha256 in own
    ]
    others = map(cache.cached_path, [*manifests, *builds])
    progress.step(f"Writing {target}")
    saved.save(target, recipe, layers, [each for each in others if each.exists()])
    return recipe.engine_name


def _build_software(
    backend: Backend, spec: ClusterSpec, recipe: Recipe, progress: Progress
) -> list[str]:
    """Gives its names in the cache."""
    image = ensure_image(backend, recipe, progress)
    software = Software(Code.of(spec), image, backend, progress)
    with (
        cluster_lock(spec.name, progress),
        Builder.beside(backend, spec, image, progress) as builder,
    ):
        software.for_new_nodes(builder)
    return list(software.cached_names())
