"""Where slxc keeps things on the host."""

import os
from pathlib import Path

from platformdirs import user_cache_path

PACKAGE = Path(__file__).parent
# The wheel carries images/ and templates/ inside the package; a checkout has them beside it.
IS_CHECKOUT = not (PACKAGE / "templates").is_dir()
_DATA = PACKAGE.parent if IS_CHECKOUT else PACKAGE
IMAGES = _DATA / "images"
TEMPLATES = _DATA / "templates"


def cache_dir(name: str) -> Path:
    folder = Path(os.environ.get("SLXC_CACHE_DIR") or user_cache_path("slxc")).absolute() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder
