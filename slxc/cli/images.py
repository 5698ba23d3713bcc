"""Commands about images and caches."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from slxc import imaging
from slxc.backends import Backend
from slxc.cli.options import File, Json, Name
from slxc.cli.output import print_json, print_table, print_warnings, shown_progress
from slxc.cluster import attach
from slxc.connection import engines
from slxc.imaging import in_engine, saved, sharing
from slxc.imaging.layers import chain
from slxc.imaging.registry import Repository
from slxc.nodes import images_of
from slxc.sandbox.saving import save_images
from slxc.spec import load_spec

app = Typer(help="Build, list, add and share images.", no_args_is_help=True)

Architecture = Annotated[str | None, Option(help="x86_64 or aarch64. Default: the engine's.")]


@app.command()
def build(
    names: Annotated[
        list[str] | None, Argument(help="Recipes. Default: node, the cluster's own.")
    ] = None,
    file: File = None,
    architecture: Architecture = None,
) -> None:
    """Build images that are not in the cache, and print their paths."""
    for recipe in in_engine.named_recipes(names or ["node"], load_spec(file), architecture):
        with shown_progress() as progress:
            path = imaging.build(recipe, progress)
        print(path)


@app.command()
def add(
    source: Annotated[
        str, Argument(help="A squashfs, a tar, an OCI archive, or an image in your Docker engine.")
    ],
    repository: Annotated[
        str | None, Argument(metavar="[REPOSITORY[:TAG]]", help="Default: from the source's name.")
    ] = None,
    name: Name = None,
) -> None:
    """Put an image into the cluster's registry, and print its value for --container-image."""
    cluster = attach(name)
    with shown_progress() as progress:
        progress.step(f"Adding {source}")
        reference = cluster.add_image(source, repository)
    print(reference)


@app.command()
def save(
    target: Annotated[Path, Argument(metavar="FILE", help="The archive to write.")],
    file: File = None,
    architecture: Architecture = None,
) -> None:
    """Write all that this folder's cluster needs to start, for `slxc image load`."""
    spec = load_spec(file)
    backend, architecture = (
        engines.backend_for(spec),
        in_engine.architecture_for(spec, architecture),
    )
    with shown_progress() as progress:
        images = save_images(backend, spec, architecture, target, progress)
    print(f"Saved {' and '.join(images)} in {target} ({target.stat().st_size >> 20} MiB)")


@app.command()
def load(
    source: Annotated[Path, Argument(metavar="FILE", help="What `slxc image save` wrote.")],
    file: File = None,
    architecture: Architecture = None,
) -> None:
    """Put saved images into the cache, so that `up` needs no mirror."""
    spec = load_spec(file)
    architecture = in_engine.architecture_for(spec, architecture)
    with shown_progress() as progress:
        index = saved.load(source, architecture, progress)
    loaded = [index.image, *index.more_images]
    print(f"Loaded {' and '.join(loaded)}")
    known = filter(in_engine.is_at_hand, set(images_of(spec).values()))
    if any(in_engine.recipe_for(each, architecture).engine_name not in loaded for each in known):
        warning = (
            "This folder's cluster has another image, of which `up` builds what is not cached. "
            "Save with the same cluster.toml and the same release of slxc."
        )
        print_warnings([warning])


@app.command()
def push(
    registry: Annotated[
        str, Argument(help="HOST[:PORT][/REPOSITORY]. The default repository is slxc.")
    ],
    file: File = None,
    architecture: Architecture = None,
) -> None:
    """Send the layers of this folder's cluster to a registry, for SLXC_IMAGE_REGISTRY."""
    repository = Repository(registry)
    for wanted in in_engine.named_recipes(["node"], load_spec(file), architecture):
        repository.manifest(wanted.engine_name)  # a wrong address or login shows before the build
        with shown_progress() as progress:
            recipe, _ = imaging.built(wanted, progress)
            layers = (*chain(recipe.top), *recipe.samples)
            sharing.push(repository, layers, recipe.architecture, progress)
        print(f"Pushed {recipe.engine_name} to {repository.name}")


@app.command("list")
@app.command("ls", hidden=True)
def list_(file: File = None, json: Json = False) -> None:
    """List the recipes, and which of them are built."""
    found = list(in_engine.image_statuses(_engines(), load_spec(file)))
    if json:
        print_json([asdict(each) for each in found])
        return
    rows = [
        (
            each.name,
            each.digest,
            "no" if each.size is None else f"{each.size >> 20} MiB",
            "yes" if each.in_engine else "no",
            each.description,
        )
        for each in found
    ]
    print_table(["NAME", "DIGEST", "CACHED", "IN ENGINE", "DESCRIPTION"], rows)


def prune(
    file: File = None,
    everything: Annotated[bool, Option("--all", help="Also the current images.")] = False,
) -> None:
    """Free caches: outdated images and plugin builds. What a cluster uses stays."""
    removed = list(in_engine.prune(_engines(), load_spec(file), everything=everything))
    print("\n".join(f"Removed {each}" for each in removed) or "Nothing to remove")


def _engines() -> list[Backend]:
    answers, warnings = engines.all_engines()
    print_warnings(warnings)
    return list(answers)
