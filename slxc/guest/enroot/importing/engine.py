"""Images of a local engine, through the `docker` or `podman` command."""

import json
import os
from collections.abc import Callable

from slxc.guest.enroot import programs
from slxc.guest.enroot.cache import Cache, Entry
from slxc.guest.enroot.importing import STARTUP_FILES
from slxc.guest.enroot.importing.layers import apply_layer
from slxc.guest.enroot.importing.reference import EngineImage
from slxc.guest.enroot.importing.skopeo import sha256
from slxc.guest.enroot.importing.startup_files import write_startup_files
from slxc.guest.enroot.settings import Settings


def provide_engine_tree(
    image: EngineImage, cache: Cache, settings: Settings, say: Callable[[str], None]
) -> Entry:
    def engine(*arguments: str) -> str:
        return programs.run([image.program, *arguments], settings.environ)

    say("Fetching image")
    if programs.capture([image.program, "image", "inspect", image.name], settings.environ)[0] != 0:
        engine("pull", image.name)
    facts = json.loads(engine("image", "inspect", image.name))[0]

    def export(root: str) -> None:
        say("Extracting image content...")
        container = engine("create", facts["Id"], "never-run").strip()
        try:
            engine("export", "--output", f"{root}.tar", container)
        finally:
            engine("rm", "--force", "--volumes", container)
        os.mkdir(root, 0o755)
        apply_layer(f"{root}.tar", root, settings.environ)
        for leftover in (f"{root}.tar", f"{root}/.dockerenv"):
            if os.path.lexists(leftover):
                os.unlink(leftover)
        write_startup_files(root, facts.get("Config") or {}, image.name)

    return cache.provide("image-" + sha256(f"{STARTUP_FILES} {image.name} {facts['Id']}"), export)
