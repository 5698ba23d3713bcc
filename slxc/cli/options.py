"""Options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Option

Name = Annotated[
    str | None,
    Option(help="The cluster. Default: $SLXC_CLUSTER, then ./cluster.toml's name, then dev."),
]
File = Annotated[
    Path | None, Option("--file", "-f", help="Default: ./cluster.toml, if it is there.")
]
BackendName = Annotated[str | None, Option("--backend", help="What runs the nodes: docker or lxd.")]
NodeCount = Annotated[
    int | None, Option("--nodes", metavar="COUNT", help="How many compute nodes.")
]
NodeName = Annotated[
    str | None, Option("--node", help="The node to run on. Default: the login node.")
]
User = Annotated[str, Option(help="The user to run as.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
