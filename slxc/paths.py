"""Where slxc keeps things on the host."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from slxc.errors import SlxcError

PACKAGE = Path(__file__).parent
# The wheel carries images/ and templates/ inside the package; a checkout has them beside it.
IS_CHECKOUT = not (PACKAGE / "templates").is_dir()
_DATA = PACKAGE.parent if IS_CHECKOUT else PACKAGE
IMAGES = _DATA / "images"
TEMPLATES = _DATA / "templates"

_OWN_FOLDER = "slxc-cache"
# Empty, so that `prune` can make it on a full disk.
_MARKER = ".made-by-slxc"


def cache_dir(name: str) -> Path:
    """A folder in which everything is slxc's. That of "" is the whole, fit for SLXC_CACHE_DIR."""
    folder = _cache_root() / name
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def real_home() -> Path:
    """Under `slxc env`, HOME may be a folder that stands in for it."""
    return Path(os.environ.get("SLXC_REAL_HOME") or Path.home())


def cluster_folder(cluster: str) -> Path:
    """What the local machine keeps of a cluster. It goes with the cluster."""
    return cache_dir("clusters") / cluster


def relay_socket(cluster: str) -> Path:
    """To remove it retires the cluster's relay: see slxc/cli/relay_server.py."""
    return cluster_folder(cluster) / "relay/socket"


def unfinished_restore(cluster: str) -> Path:
    """It is there while the engine may hold a part of a cluster: see slxc/cluster/restoring.py."""
    return cluster_folder(cluster) / "restoring"


def earlier_cache_dir(name: str) -> Path | None:
    """Where slxc 0.1.0 had it: directly in SLXC_CACHE_DIR. It may be the user's, so only read."""
    root = _cache_root()
    return root.parent / name if root.name == _OWN_FOLDER else None


def _cache_root() -> Path:
    default = user_cache_path("slxc").absolute()
    root = Path(os.environ.get("SLXC_CACHE_DIR") or default).absolute()
    if root != default and not (root / _MARKER).exists():
        root /= _OWN_FOLDER
        _refuse_if_foreign(root)
    if not (root / _MARKER).exists():
        root.mkdir(parents=True, exist_ok=True)
        (root / _MARKER).touch()
    return root


def _refuse_if_foreign(folder: Path) -> None:
    """An empty one may be that of another slxc, which is about to mark it."""
    if not os.path.lexists(folder):
        return
    if not folder.is_dir() or (any(folder.iterdir()) and not (folder / _MARKER).exists()):
        raise SlxcError(
            f"slxc did not make {folder}, so it will not keep its cache there",
            cure="Move it away, or point SLXC_CACHE_DIR at another folder.",
        )
