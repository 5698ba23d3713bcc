"""Where things are in a node."""

import json
import os

_FILE = os.path.join(os.path.dirname(__file__), "layout.json")
LAYOUT: dict[str, str] = json.loads(__spec__.loader.get_data(_FILE))  # type: ignore[union-attr]


def script(name: str) -> str:
    return f"{LAYOUT['scripts']}/{name}"
