"""Commands about images and caches."""

from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option, Typer

from slxc.backends import Backend
from slxc.cli.options import File, Json, Name
from slxc.cli.output import print_json, print_table, print_warnings, shown_progress
from slxc.cluster import attach
from slxc.connection import engines
from slxc.imaging import in_engine
from slxc.spec import load_spec

app = Typer(help="Build, list and add images.", no_args_is_help=True)


@app.command()
def build(
    names: Annotated[
        list[str] | None, Argument(help="Recipes. Default: node, the cluster's own.")
    ] = None,
    file: File = None,
) -> None:
    """Build images that are not in the cache, and print their paths."""
    for recipe in in_engine.named_recipes(names or ["node"], load_spec(file)):
        with shown_progress() as progress:
            path = in_engine.build(recipe, progress)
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
