"""Teaches testinfra the hosts slxc://CLUSTER/NODE and slxc://CLUSTER."""

from typing import Any
from urllib.parse import urlsplit

import testinfra.backend


def register() -> None:
    """testinfra has no hook for this, and its parser drops a URL's path, which names the node."""
    if "slxc" in testinfra.backend.BACKENDS:
        return
    testinfra.backend.BACKENDS["slxc"] = "slxc.testing.testinfra_backend.NodeBackend"
    parse = testinfra.backend.parse_hostspec

    def parse_hostspec(hostspec: str) -> tuple[str, dict[str, Any]]:
        host, options = parse(hostspec)
        if options.get("connection") == "slxc":
            host += urlsplit(hostspec).path.rstrip("/")
        return host, options

    testinfra.backend.parse_hostspec = parse_hostspec
