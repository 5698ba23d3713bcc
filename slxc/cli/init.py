"""The command that writes a cluster.toml."""

from typing import Annotated

from typer import Option

from slxc.cli.options import Name
from slxc.errors import SlxcError
from slxc.render import example_cluster_file
from slxc.spec import DEFAULT_FILE, cluster_name


def init(
    name: Name = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a commented cluster.toml for the default cluster."""
    if DEFAULT_FILE.exists() and not force:
        raise SlxcError(f"{DEFAULT_FILE} exists", cure="Edit it, or replace it with --force.")
    text = example_cluster_file(cluster_name(name, file=None))
    DEFAULT_FILE.write_text(text, encoding="utf-8")
    print(f"Wrote {DEFAULT_FILE}. Start it with `slxc up`.")
