"""Builds what nodes run of ours: slxc/guest with its bytecode, and one shim for each plugin."""

from collections.abc import Iterator
from pathlib import Path

from slxc import paths
from slxc.archive import Entry, digest, entries_of, pack, unpack
from slxc.backends import Backend, NodePlan
from slxc.cache import cached
from slxc.cluster.node import Node
from slxc.cluster.upstream import UPSTREAM, upstream_builds
from slxc.errors import SlxcError
from slxc.progress import Progress
from slxc.spec import ClusterSpec

BUILDER = "0-builder"
"""No hostlist can hold this name."""

_LIBRARY = "/opt/slxc/lib"
_PLUGINS = "/opt/slxc/plugins"


def guest_software(
    backend: Backend, spec: ClusterSpec, image: str, progress: Progress
) -> list[Entry]:
    sources = [*_guest_sources(), *_plugin_sources(spec)]
    arguments = [f"{_PLUGINS}/{plugin.source.name}" for plugin in spec.plugins]
    if spec.enroot.is_builtin:
        arguments.append("--enroot")
    for part, entries in upstream_builds(spec, backend, progress).items():
        sources += entries
        arguments.append(f"--upstream-{part}={UPSTREAM}/{part}")
    if spec.pyxis.source == "builtin":
        arguments.append("--pyxis-with-epilog" if _pyxis_needs_epilog(spec) else "--pyxis")

    def build(output: Path) -> None:
        progress.step("Building the plugins")
        output.write_bytes(_build_in_a_node(backend, spec.name, image, sources, arguments))

    built = cached(f"guest-{digest(sources, image, *arguments)}.tar", build, progress)
    with built.open("rb") as tar:
        return list(unpack(tar))


def _build_in_a_node(
    backend: Backend, cluster: str, image: str, sources: list[Entry], arguments: list[str]
) -> bytes:
    backend.create_node(cluster, NodePlan(BUILDER, image, ("sleep", "600")))
    try:
        with pack(sources) as archive:
            backend.seed(cluster, BUILDER, archive)
        backend.set_running(cluster, BUILDER, True)
        install = ["python3", "-m", "slxc.guest.install", *arguments]
        builder = Node(backend, cluster, BUILDER)
        done = builder.run(install, user="root", workdir=_LIBRARY, check=False)
    finally:
        backend.remove(cluster, BUILDER)
    if not done.ok:
        raise SlxcError("could not build the plugins", details=done.stderr)
    return done.stdout_bytes


def _guest_sources() -> Iterator[Entry]:
    package = f"{_LIBRARY}/slxc"
    yield Entry(f"{package}/__init__.py", paths.PACKAGE / "__init__.py")
    for entry in entries_of(paths.PACKAGE / "guest", f"{package}/guest"):
        if entry.content and "__pycache__" not in entry.path:
            yield Entry(entry.path, entry.content)


def _plugin_sources(spec: ClusterSpec) -> list[Entry]:
    return [Entry(f"{_PLUGINS}/{each.source.name}", each.source) for each in spec.plugins]


def _pyxis_needs_epilog(spec: ClusterSpec) -> bool:
    """An exported epilog costs every job a process, so leave it out where it has no work."""
    conf = spec.pyxis.conf
    site_may_have_own_plugstack = any(
        "plugstack" in entry.path
        for file in spec.files
        for entry in entries_of(file.source, file.destination)
    )
    return conf.container_scope == "job" or bool(conf.epilog) or site_may_have_own_plugstack
