"""The image of the bare scripts: slxc's, with the boot scripts that slxc adds at each start."""

from pathlib import Path
from tempfile import NamedTemporaryFile

from slxc.archive import digest, pack
from slxc.backends import Backend
from slxc.imaging import layers_of
from slxc.imaging.in_engine import recipe_of
from slxc.layered import LayerFile
from slxc.layout import LAYOUT
from slxc.nodes import services_on
from slxc.nodes.boot import boot_files
from slxc.progress import Progress
from slxc.render import text_file
from slxc.spec import ClusterSpec

_INIT = f"""#!/bin/sh
cp {LAYOUT.boot_scripts}.$1 {LAYOUT.boot_scripts}
exec {LAYOUT.init} "$@"
"""


def bare_image(backend: Backend) -> str:
    spec, files = ClusterSpec(), [text_file("/usr/sbin/bare-init", _INIT)]
    for services in set(services_on(spec).values()):
        daemons = [daemon for each in services for daemon in each.daemons]
        scripts = "".join(f"{script.name}\n" for each in services for script in each.boot_scripts)
        files += [
            *boot_files(daemons),
            text_file(f"{LAYOUT.boot_scripts}.{daemons[0].name}", scripts),
        ]
    files = sorted(set(files), key=lambda each: each.path)
    recipe = recipe_of(spec, backend.host_facts().architecture)
    name = f"bare-{digest(files, recipe.digest)}"
    if name not in backend.images.names():
        with NamedTemporaryFile() as added, pack(files) as packed:
            Path(added.name).write_bytes(packed.read())
            layers = [*layers_of(recipe, Progress()), LayerFile.of(Path(added.name))]
            backend.images.add(name, layers)
    return name
