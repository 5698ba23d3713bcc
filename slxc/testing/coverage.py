"""Adds what ran in nodes to `pytest --cov`. slxc/guest/coverage_table.py has the other half."""

import struct
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from zlib import crc32

from slxc.cache import cached
from slxc.cluster.cluster import Cluster, connection_of
from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.nodes.code import Code
from slxc.nodes.installation import GUEST, IN_NODES
from slxc.progress import Progress
from slxc.spec import ClusterSpec
from slxc.spec.site import File

if TYPE_CHECKING:
    from coverage import Coverage

_SLOT = struct.Struct("<hhI")
_SLOTS = 1 << 16


def _measurement() -> "Coverage | None":
    module = sys.modules.get("coverage")
    return module.Coverage.current() if module else None


def measured(spec: ClusterSpec) -> ClusterSpec:
    """While coverage.py runs, with the file that makes a node record its lines."""

    def make(table: Path) -> None:
        table.write_bytes(bytes(_SLOT.size * _SLOTS))
        table.chmod(0o666)

    if not _measurement():
        return spec
    table = File(source=cached(f"coverage-{_SLOTS}", make, Progress()), target=LAYOUT.coverage)
    return spec.model_copy(update={"files": (*spec.files, table)})


def collect(cluster: Cluster, spec: ClusterSpec) -> None:
    if not (coverage := _measurement()):
        return
    from coverage.files import relative_filename

    options = (coverage.get_option(f"run:{each}") for each in ("source", "source_pkgs"))
    chosen = [each for option in options if isinstance(option, list) for each in option]
    files = {
        crc32(path.encode(errors="replace")): str(file.resolve())
        for path, file, module in _sources(Code.of(spec))
        if _is_chosen(chosen, file.resolve(), module)
    }
    # A file that was asked for and never ran counts too.
    arcs = defaultdict(set, {file: set[tuple[int, int]]() for file in files.values() if chosen})
    for node in connection_of(cluster).nodes.values():
        with suppress(SlxcError):  # the test has destroyed the node
            for to, start, file in _SLOT.iter_unpack(node.read(LAYOUT.coverage)):
                if file in files:
                    arcs[files[file]].add((start, to))
    if coverage.get_option("run:relative_files"):
        arcs = defaultdict(set, {relative_filename(file): arcs[file] for file in arcs})
    if coverage.get_option("run:branch"):
        coverage.get_data().add_arcs(arcs)
    else:
        coverage.get_data().add_lines(
            {file: {to for _, to in arcs[file] if to > 0} for file in arcs}
        )
    coverage.get_data().touch_files(arcs)


def _sources(code: Code) -> Iterator[tuple[str, Path, str]]:
    """Each file's path in nodes and on the host, and the name of its module."""
    copy = code.pyxis.python_copy
    files = {file.relative_to(GUEST): file for file in GUEST.rglob("*.py")}
    if copy:
        files |= {"pyxis" / file.relative_to(copy): file for file in copy.rglob("*.py")}
    for path, file in files.items():
        module = ".".join(["slxc", "guest", *path.with_suffix("").parts])
        yield f"{IN_NODES.guest}/{path}", file, module
    for plugin in (each for each in code.plugins if each.language == "Python"):
        in_nodes = IN_NODES.source_of(plugin)
        if not (source := plugin.python_source).is_dir():
            yield in_nodes, plugin.source, plugin.name
        for file in source.rglob("*.py"):
            inner = file.relative_to(source)
            yield f"{in_nodes}/{inner}", file, ".".join([plugin.name, *inner.with_suffix("").parts])


def _is_chosen(chosen: list[str], file: Path, module: str) -> bool:
    """--cov names folders or modules. With none, it means all but installed packages."""
    if not chosen:
        return "site-packages" not in file.parts
    return any(
        f"{module}.".startswith(f"{each}.") or Path(each).resolve() in file.parents
        for each in chosen
    )
