"""Options that several commands take."""

from typing import Annotated

from typer import Option

Name = Annotated[
    str | None,
    Option(help="The cluster. Default: $SLXC_CLUSTER, then ./cluster.toml's name, then dev."),
]
NodeName = Annotated[str, Option("--node", help="The node to run on.")]
User = Annotated[str, Option(help="The user to run as.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
