"""The command that writes a cluster.toml."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from slxc.cli.options import Name
from slxc.errors import SlxcError
from slxc.render import example_cluster_file
from slxc.site import draft_from, save
from slxc.spec import DEFAULT_FILE, cluster_name

Source = Annotated[
    Path | None,
    Option("--from", help="A copy of a site's /etc/slurm to imitate, or a batch script to accept."),
]
MaxNodes = Annotated[
    int | None,
    Option(metavar="N", help="With --from: keep this many of the site's compute nodes at most."),
]
FullSize = Annotated[
    bool, Option("--full-size", help="With --from: keep every node, with many in each container.")
]
Release = Annotated[
    str | None,
    Option("--slurm", metavar="VERSION", help="With --from: the release of Slurm to convert for."),
]


def init(
    name: Name = None,
    force: Annotated[bool, Option("--force", help="Replace existing files.")] = False,
    source: Source = None,
    max_nodes: MaxNodes = None,
    slurm: Release = None,
    full_size: FullSize = False,
) -> None:
    """Write a commented cluster.toml for the default cluster, a site or a batch script."""
    if source is None and (max_nodes, slurm) != (None, None):
        raise SlxcError(
            "--max-nodes and --slurm need --from",
            cure=f"Add it, or run `slxc init` and edit {DEFAULT_FILE}.",
        )
    if source is None and full_size:
        raise SlxcError(
            "--full-size needs --from", cure="Add it, with a copy of the site's /etc/slurm."
        )
    if os.path.lexists(DEFAULT_FILE) and not force:
        raise SlxcError(f"{DEFAULT_FILE} exists", cure="Edit it, or replace it with --force.")
    name = cluster_name(name, file=None)
    if source is None:
        DEFAULT_FILE.write_text(example_cluster_file(name), encoding="utf-8")
    else:
        draft = draft_from(source, name, max_nodes=max_nodes, slurm=slurm, full_size=full_size)
        save(draft, source, force=force)
        print(*draft.report(), "", sep="\n")
    print(f"Wrote {DEFAULT_FILE}. Start it with `slxc up`.")
