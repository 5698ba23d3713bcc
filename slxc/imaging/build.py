"""Builds a recipe: with the host's mmdebstrap where that can run, and otherwise in a container."""

import tempfile
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

from slxc.archive import Entry, pack
from slxc.cache import cached
from slxc.errors import DISK_FULL_CURE, SlxcError
from slxc.imaging import scripts
from slxc.imaging.host import check_space, obstacle, run_script
from slxc.imaging.recipe import Recipe
from slxc.progress import Progress

InContainer = Callable[[str, scripts.Build, Callable[[str], None]], bool]
"""Runs a build in a container of the named image and reports each line. False if it fails."""


def build(recipe: Recipe, progress: Progress, in_container: InContainer) -> Path:
    """The recipe's image file, built now unless it is in the cache."""
    return cached(recipe.file_name, partial(_make, recipe, progress, in_container), progress)


def _make(recipe: Recipe, progress: Progress, in_container: InContainer, output: Path) -> None:
    check_space(recipe, [output.parent, Path(tempfile.gettempdir())])
    base = recipe.base.name if recipe.base else f"debian:{recipe.suite}"

    def in_our_base(_stock: str, job: scripts.Build, say: Callable[[str], None]) -> bool:
        """Any apt-based image can run mmdebstrap, so an included image needs no second pull."""
        return in_container(base, job, say)

    included = [Entry(path, build(other, progress, in_our_base)) for path, other in recipe.include]
    last_lines: deque[str] = deque(maxlen=15)

    # mmdebstrap quotes the whole of a script that fails, which would push out the reason.
    quoted = set(recipe.script.splitlines())

    def say(line: str) -> None:
        if line.rstrip("\n") not in quoted:
            last_lines.append(line)
        progress.detail(line.strip())

    with pack(recipe.added_files() + included) as files:
        (output.parent / scripts.ADDED).write_bytes(files.read())
    in_the_way = None if recipe.base else obstacle(recipe)
    if recipe.base or in_the_way:
        progress.step(f"Building the {recipe.name} image in a container (first use only)")
        try:
            succeeded = in_container(base, scripts.for_container(recipe, output), say)
        except SlxcError as error:
            if in_the_way:
                error.cure += f"\nOr let the host build it, where {in_the_way}"
            raise
    else:
        progress.step(
            f"Building the {recipe.name} image from Debian {recipe.suite} (first use only)"
        )
        succeeded = run_script(scripts.bootstrap(recipe, output.name), output.parent, say)
    if not succeeded:
        raise _failure(recipe, list(last_lines))


def _failure(recipe: Recipe, lines: list[str]) -> SlxcError:
    last_words = "".join(lines)
    cure = "Check that this host can reach a Debian mirror; set http_proxy if it needs one."
    if own := [line for line in lines if line.startswith("slxc: ")]:
        last_words, cure = "", own[-1].removeprefix("slxc: ").strip()
    elif "No space left" in last_words:
        cure = DISK_FULL_CURE
    elif any(
        each in last_words for each in ("Unable to locate", "no installation cand", "not found")
    ):
        cure = "Check the names in `packages`, and that the image's package sources have them."
    return SlxcError(f"could not build the {recipe.name} image", details=last_words, cure=cure)
