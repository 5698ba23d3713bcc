"""Where slxc keeps things on the host."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent
# The wheel carries images/ and templates/ inside the package; a checkout has them beside it.
_DATA = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent
IMAGES = _DATA / "images"
TEMPLATES = _DATA / "templates"


def cache_dir(name: str) -> Path:
    folder = Path(os.environ.get("SLXC_CACHE_DIR") or user_cache_path("slxc")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
