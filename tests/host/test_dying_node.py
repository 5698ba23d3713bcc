"""A node that stops just as a command starts, which is too brief a moment to hit on an engine."""

from contextlib import nullcontext
from unittest.mock import Mock

import pytest

from slxc.backends import Stream
from slxc.backends.protocol import NodeStopped
from slxc.connection.node import NodeConnection


@pytest.mark.parametrize("output", [[], [(Stream.STDERR, b"cannot attach")]])
@pytest.mark.parametrize("is_lasting", [False, True])
def test_request_that_cannot_start_gives_the_nodes_last_words(output, is_lasting):
    cut_off = Mock(output=lambda: iter(output))
    backend = Mock(**{"spawn.side_effect": [cut_off, NodeStopped("dev", "cn1", "out of luck")]})
    node = NodeConnection(backend, "dev", "cn1")
    agent = node.keeping_its_agent() if is_lasting else nullcontext()
    with agent, pytest.raises(NodeStopped, match="out of luck"):
        node.call("node.sizes", paths=[])
