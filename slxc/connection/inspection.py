"""What a running node says of itself."""

from typing import NamedTuple

from slxc.connection.daemons import start_timeout
from slxc.connection.node import NodeConnection


class Inspection(NamedTuple):
    fingerprints: dict[str, str]
    stopped_daemons: list[str]


def inspect(node: NodeConnection) -> Inspection:
    """It waits for a node that is starting, or finishing an update."""
    patience = start_timeout()
    return Inspection(**node.call("node.inspect", patience=patience, timeout=2 * patience))
