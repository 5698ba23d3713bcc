"""Building Slurm where a distribution turns out to have moved on to another release."""

from collections.abc import Callable
from typing import TypeVar

from slxc import cache
from slxc.imaging import store
from slxc.imaging.recipe import Recipe
from slxc.imaging.runner import BuildFailed
from slxc.progress import Progress

T = TypeVar("T")


def note_name(recipe: Recipe) -> str:
    """Of an empty file in the cache, which says that this recipe has taken the place of another."""
    return f"fallback-{recipe.engine_name}"


def current(recipe: Recipe) -> Recipe:
    other = recipe.fallback
    if other and cache.cached_path(note_name(other)).exists() and not store.stack_of(recipe.top):
        return other
    return recipe


def attempt(recipe: Recipe, use: Callable[[Recipe], T], progress: Progress) -> T:
    try:
        return use(recipe)
    except BuildFailed as error:
        if not (error.has_other_slurm and recipe.fallback):
            raise
    progress.note("The packages do not have this Slurm, so it is built from SchedMD's release.")
    result = use(recipe.fallback)
    cache.cached_path(note_name(recipe.fallback)).touch()
    return result
