"""Commands about snapshots."""

import sys
import time
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer, confirm, echo

from slxc.cli.options import BackendName, Json, Name
from slxc.cli.output import Shown, print_json, print_table, print_warnings, shown_progress
from slxc.cluster import restoring
from slxc.cluster.status import nodes_in_words
from slxc.connection import connect_to
from slxc.errors import SlxcError
from slxc.snapshots import saving, store
from slxc.spec.basics import chosen_name

app = Typer(help="Save a whole cluster, and bring it back.", no_args_is_help=True)


@app.command()
def save(
    label: Annotated[
        str | None, Argument(help="Default: the cluster's name and a number, or none with -o.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="The file to write.")
    ] = None,
    with_images: Annotated[bool, Option("--with-images", help="Add the node images.")] = False,
    name: Name = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Replace that label or file.")] = False,
) -> None:
    """Save the cluster's spec, queue, accounting and files. Running jobs go on."""
    cluster = connect_to(name)
    with shown_progress() as progress:
        saved = saving.save(
            cluster, label, output, progress, with_images=with_images, overwrites=yes
        )
    places = " and ".join(str(each) for each in (saved.label, output) if each)
    print(f"Saved {cluster.name} as {places} ({_size_of(saved)})")
    for folder in saved.host_folders:
        print(f"The mounted folder {folder} is left out")


@app.command()
def restore(
    source: Annotated[str, Argument(metavar="LABEL|FILE", help="What `save` made.")],
    name: Annotated[
        str | None, Option(help="The cluster. Default: $SLXC_CLUSTER, then the snapshot's name.")
    ] = None,
    backend: BackendName = None,
    without_access: Annotated[
        bool, Option("--without-access", help="Leave out mounts, devices and capabilities.")
    ] = False,
    yes: Annotated[
        bool, Option("--yes", "-y", help="Replace a cluster, and grant what a file asks for.")
    ] = False,
) -> None:
    """Make a cluster from a snapshot. Jobs that were running are requeued."""
    began, found = time.monotonic(), store.find(source)
    with shown_progress() as progress:
        cluster = restoring.restore(
            found,
            chosen_name(name),
            partial(_consent, progress, yes),
            progress,
            backend=backend,
            without_access=without_access,
        )
    seconds, nodes = time.monotonic() - began, nodes_in_words(cluster.record)
    print(f"{cluster.name} is restored after {seconds:.1f} s: {nodes}")


def _consent(shown: Shown, yes: bool, question: restoring.Question) -> None:
    if not (yes or sys.stdin.isatty()):
        others = ["another --name"] * question.replaces + ["--without-access"] * bool(
            question.access
        )
        raise question.refusal(f"Pass --yes to go ahead, or try {' and '.join(others)}.")
    with shown.paused():
        echo(str(question), err=True)
        if not yes:
            confirm("Go ahead?", abort=True, err=True)


@app.command()
def ls(json: Json = False) -> None:
    """List the snapshots that have labels."""
    found = list(store.all_snapshots())
    print_warnings([each.brief for each in found if isinstance(each, SlxcError)])
    whole = [each for each in found if isinstance(each, store.Snapshot)]
    if json:
        print_json([asdict(e) | {"path": str(e.path), "made": e.made.isoformat()} for e in whole])
        return
    rows = [
        (str(each.label), each.cluster, f"{each.made.astimezone():%Y-%m-%d %H:%M}", _size_of(each))
        for each in whole
    ]
    print_table(["LABEL", "CLUSTER", "SAVED", "SIZE"], rows)


@app.command()
def rm(labels: Annotated[list[str], Argument(metavar="LABEL...")]) -> None:
    """Remove snapshots by their labels."""
    store.remove(labels)
    print(f"Removed {', '.join(labels)}")


def _size_of(snapshot: store.Snapshot) -> str:
    return f"{snapshot.size / (1 << 20):.1f} MiB"
