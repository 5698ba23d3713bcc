"""Where things are in a node. The agent reads the same file."""

import json
from types import SimpleNamespace

from slxc.paths import PACKAGE

AGENT = PACKAGE / "guest/agent"
LAYOUT = SimpleNamespace(**json.loads((AGENT / "layout.json").read_bytes()))
PATH_IN_NODES = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin")
"""As run-as sets it."""


def script_path(name: str) -> str:
    return f"{LAYOUT.scripts}/{name}"
