"""docker://, dockerd:// and podman:// images become trees in the cache.

The source is asked every time, so a moved tag or a revoked login acts as it would with no cache.
When the tree is there already, that question is all the work.
"""

from __future__ import annotations

from slxc.guest.enroot.cache import Cache, Entry
from slxc.guest.enroot.importing.reference import Reference, architecture_of, parse_uri
from slxc.guest.enroot.importing.skopeo import Registry, sha256
from slxc.guest.enroot.settings import Settings
from slxc.guest.tracing import Phase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Say = Callable[[str], None]

STARTUP_FILES = 2
"""Raise it when startup_files.py writes something else, so that cached trees are made anew."""


def provide_tree(uri: str, settings: Settings, say: Say, machine: str = "") -> Entry:
    """`machine` is as `uname -m` spells it, and this one's by default."""
    reference, cache = parse_uri(uri), Cache(settings)
    architecture = architecture_of(machine)
    if not isinstance(reference, Reference):
        from slxc.guest.enroot.importing.engine import provide_engine_tree

        return provide_engine_tree(reference, cache, settings, say)

    registry = Registry(reference, settings)
    say("Fetching image manifest")
    with Phase("fetch the manifest"):
        manifest = registry.manifest(reference.version)

    def download(root: str) -> None:
        from slxc.guest.enroot.importing.download import download_tree

        with Phase("download and unpack the layers"):
            download_tree(registry, manifest, architecture, root, cache, say)

    # The reference is part of the key because the tree's /etc/rc names it.
    inputs = f"{STARTUP_FILES} {reference} {architecture} {manifest}"
    return cache.provide(f"image-{sha256(inputs)}", download)
