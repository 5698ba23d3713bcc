"""gdb for a node, whose image may have none."""

from dataclasses import replace
from pathlib import Path

from slxc.cache import cached
from slxc.connection import ClusterConnection, NodeConnection
from slxc.imaging.in_engine import ensure_image, recipe_for
from slxc.layout import LAYOUT
from slxc.nodes import images_of
from slxc.progress import Progress
from slxc.sandbox.builder import Builder
from slxc.state.recording import spec_of

# The program, its data and its libraries, but for those that belong to the loader.
_PACK = r"""
cd "$(mktemp -d)"; cp "$(command -v gdb)" .; cp -rL /usr/share/gdb data
cp -L $(ldd gdb | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|dl|pthread|python.*)\.so/ {print $3}') .
tar -cz .
"""
_UNPACK = 'rm -rf "$0.new"; mkdir "$0.new"; tar -xzC "$0.new"; mv "$0.new" "$0"'
_BROUGHT = ("env", f"LD_LIBRARY_PATH={LAYOUT.gdb}", f"{LAYOUT.gdb}/gdb", f"-D={LAYOUT.gdb}/data")


def provide_gdb(cluster: ClusterConnection, node: NodeConnection, progress: Progress) -> list[str]:
    """Gives its command. It is copied in, since another image would replace the node."""
    if node.ask(["sh", "-c", "command -v gdb"]).ok:
        return ["gdb"]
    if not node.ask(["test", "-e", LAYOUT.gdb]).ok:
        backend = cluster.backend
        image = images_of(spec_of(cluster.record, cluster.name, with_files=False))[node.name]
        with_gdb = replace(image, layers=(*image.layers, ("gdb", ("gdb",))))
        recipe = recipe_for(with_gdb, backend.host_facts().architecture)

        def make(archive: Path) -> None:
            name = ensure_image(backend, recipe, progress)
            with Builder(backend, cluster.name, name, progress, is_kept=False) as builder:
                archive.write_bytes(builder.run(["sh", "-ec", _PACK], [], "gdb"))

        with cached(f"gdb-{recipe.digest}.tar.gz", make, progress).open("rb") as archive:
            node.ask(["sh", "-ec", _UNPACK, LAYOUT.gdb], archive).check()
    return list(_BROUGHT)
