"""compile_commands.json, by which an editor finds the headers that nodes have."""

import io
import json
from pathlib import Path

from slxc.archive import unpack
from slxc.backends import Backend
from slxc.cache import cached
from slxc.connection.lock import cluster_lock
from slxc.imaging.in_engine import ensure_image, recipe_for
from slxc.nodes import images_of, node_with
from slxc.progress import Progress
from slxc.sandbox.builder import Builder
from slxc.sandbox.sources import sources_in
from slxc.services import Role
from slxc.spec import ClusterSpec, Plugin

_PACK = """
mkdir -p /usr/src/slurm; cd "$(mktemp -d)"; cp -rL /usr/src/slurm/. .
for each in /usr/include/slurm /usr/local/include/slurm; do [ ! -d $each ] || cp -rL $each .; done
tar -c .
"""


def compile_commands(backend: Backend, spec: ClusterSpec, progress: Progress) -> str:
    """For the spec's plugins in C."""
    commands = []
    for plugin in (each for each in spec.plugins if each.language == "C"):
        folders = [_headers_for(plugin, backend, spec, progress)]
        folders[:0] = [spec.slurm.source.resolve()] if spec.slurm.source else []
        source = plugin.source.resolve()
        files = [each.content for each in sources_in(source, "")] if source.is_dir() else [source]
        commands += [
            {
                "directory": str(source if source.is_dir() else source.parent),
                "file": str(file),
                "arguments": ["cc", "-Wall", *(f"-I{each}" for each in folders), "-c", str(file)],
            }
            for file in files
            if isinstance(file, Path) and file.suffix == ".c"
        ]
    return f"{json.dumps(commands, indent=2)}\n"


def _headers_for(plugin: Plugin, backend: Backend, spec: ClusterSpec, progress: Progress) -> Path:
    node = node_with(Role.CONTROLLER if plugin.type == "job_submit" else Role.COMPUTE, spec)
    recipe = recipe_for(images_of(spec)[node], backend.host_facts().architecture)

    def make(folder: Path) -> None:
        image = ensure_image(backend, recipe, progress)
        with (
            cluster_lock(spec.name, progress),
            Builder(backend, spec.name, image, progress, is_kept=False, key=["headers"]) as builder,
        ):
            packed = builder.run(["sh", "-ec", _PACK], [], "Slurm's headers")
        for each in unpack(io.BytesIO(packed)):
            if isinstance(each.content, bytes) and ".." not in each.path:
                (file := folder / each.path.lstrip("/")).parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(each.content)

    return cached(f"headers-{recipe.digest}", make, progress)
