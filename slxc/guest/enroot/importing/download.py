"""From a manifest to an unpacked tree."""

from __future__ import annotations

import json
import os
from collections.abc import Callable
from functools import partial
from typing import Any

from slxc.guest.enroot import EnrootError, describe, files, programs
from slxc.guest.enroot.cache import Cache
from slxc.guest.enroot.importing.layers import apply_layer
from slxc.guest.enroot.importing.skopeo import Registry, sha256
from slxc.guest.enroot.importing.startup_files import write_startup_files


def for_architecture(registry: Registry, manifest: str, architecture: str) -> str:
    """The manifest itself, or the one that an index lists first for the architecture."""
    listed = _parse(manifest, registry).get("manifests")
    if listed is None:
        return manifest
    offered = {each.get("platform", {}).get("architecture"): each for each in reversed(listed)}
    if architecture not in offered:
        others = ", ".join(sorted(str(each) for each in offered))
        raise EnrootError(
            f"{registry.reference} has no image for {architecture}, only for {others}"
        )
    return registry.manifest(offered[architecture]["digest"])


def download_tree(
    registry: Registry,
    manifest: str,
    architecture: str,
    root: str,
    cache: Cache,
    say: Callable[[str], None],
) -> None:
    """Works beside `root`, in a folder that it deletes again."""
    manifest, environ = (
        for_architecture(registry, manifest, architecture),
        registry.settings.environ,
    )
    layout = f"{root}.oci"
    try:
        os.makedirs(f"{layout}/blobs/sha256")
        layers = [_hex(each) for each in _parse(manifest, registry).get("layers", [])]
        missing = {each for each in layers if not _link_cached(cache, each, layout)}
        say(
            f"Downloading {len(missing)} missing layers..."
            if missing
            else "Found all layers in cache"
        )
        _copy(registry, f"sha256:{sha256(manifest)}", layout)
        for each in missing:
            os.close(cache.provide(f"layer-{each}", partial(os.link, _blob(layout, each))).lock)

        (descriptor,) = json.loads(files.read(f"{layout}/index.json"))["manifests"]
        image = json.loads(files.read(_blob(layout, _hex(descriptor))))
        config = _parse(files.read(_blob(layout, _hex(image["config"]))), registry)
        if config.get("architecture", architecture) != architecture:
            say(f"The image is for {config['architecture']}, not for {architecture}")
        say("Extracting image layers...")
        os.mkdir(root, 0o755)
        for layer in image["layers"]:
            apply_layer(_blob(layout, _hex(layer)), root, environ)
        write_startup_files(root, config.get("config") or {}, str(registry.reference))
    except (EnrootError, OSError) as error:
        if files.is_out_of_space(error):
            raise EnrootError(
                f"{describe(error)}\nENROOT_CACHE_PATH is on {files.describe_disk(root)}"
            ) from None
        raise
    programs.delete_tree(layout, environ)


def _copy(registry: Registry, digest: str, layout: str) -> None:
    """Each try gets a new token and a new timeout, so go on for as long as tries gain a blob."""
    while True:
        before = len(os.listdir(f"{layout}/blobs/sha256"))
        try:
            return registry.copy(digest, layout)
        except programs.Killed:
            raise
        except EnrootError:
            if len(os.listdir(f"{layout}/blobs/sha256")) == before:
                raise


def _link_cached(cache: Cache, hexadecimal: str, layout: str) -> bool:
    if entry := cache.find(f"layer-{hexadecimal}"):
        if not os.path.exists(_blob(layout, hexadecimal)):  # a manifest may repeat a layer
            os.link(entry.path, _blob(layout, hexadecimal))
        os.close(entry.lock)
    return bool(entry)


def _blob(layout: str, hexadecimal: str) -> str:
    return f"{layout}/blobs/sha256/{hexadecimal}"


def _hex(descriptor: dict[str, Any]) -> str:
    """It becomes a file name, and comes from the registry."""
    hexadecimal = str(descriptor.get("digest")).removeprefix("sha256:")
    if not hexadecimal.isalnum():
        raise EnrootError(f"Could not parse digest information: {hexadecimal}")
    return hexadecimal


def _parse(text: str, registry: Registry) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        raise EnrootError(f"Could not parse digest information from {registry.reference}") from None
