"""A plugin as a .deb or an RPM, and as a tarball, for a cluster that has no slxc."""

import gzip
import shutil
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version as version_of
from pathlib import Path

from slxc.archive import Entry, pack
from slxc.backends import Backend
from slxc.connection.lock import cluster_lock
from slxc.errors import SlxcError
from slxc.imaging.in_engine import ensure_image, recipe_for
from slxc.nodes import NodeImage, images_of, node_with
from slxc.nodes.code import Code
from slxc.nodes.installation import Installation
from slxc.progress import Progress
from slxc.render import rendered
from slxc.sandbox.builder import Builder
from slxc.sandbox.software import Software
from slxc.services import Role
from slxc.spec import ClusterSpec, Plugin


def package(
    backend: Backend,
    spec: ClusterSpec,
    plugin: Plugin | None,
    folder: Path,
    version: str | None,
    format: str,
    progress: Progress,
) -> list[Path]:
    """With no plugin, pyxis, and the built-in runtime unless the spec has another enroot."""
    if not plugin and isinstance(spec.pyxis.source, Path) and not spec.pyxis.python_copy:
        raise SlxcError(
            "[pyxis] source is a finished build, so there is nothing to package",
            cure="Remove that key to package the Python pyxis, or name a plugin.",
        )
    name = "-".join(["slxc", *_words_of(plugin)]).lower().replace("_", "-")
    root = f"/usr/lib/slxc/{name.removeprefix('slxc-')}"
    # A site may turn container_scope=job on after installing, which takes the epilog.
    code = Code.of(spec).model_copy(update={"pyxis_has_epilog": True})
    is_for_controller = plugin and plugin.type == "job_submit"
    node = node_with(Role.CONTROLLER if is_for_controller else Role.COMPUTE, spec)
    with cluster_lock(spec.name, progress):
        node_image = images_of(spec)[node]
        image, tree = (
            _ensured(backend, node_image, progress),
            code.tree_on(node),
        )
        installation = Installation(root, root, ("--for-package",))
        software = Software(code, tree, image, backend, progress, installation)
        with software.builder(spec.name) as builder:
            parts = software.parts
            chosen = [parts.plugin(plugin)] if plugin else [parts.guest([]), parts.pyxis()]
            files = [each for part in chosen for each in software.build(builder, part)]
            files += _plugstack(spec, plugin, name, root)
            slurm = builder.run(["slurmd", "--version"], [], name).split()[-1][:5].decode()

        if format == "rpm":
            with_tool = replace(node_image, layers=(*node_image.layers, ("rpm", ("rpm",))))
            image = _ensured(backend, with_tool, progress)
        progress.step(f"Packaging {name}")
        script = Path(__file__).with_name(f"make-{format}.sh").read_text(encoding="utf-8")
        words = [name, version or version_of("slxc"), _kind(spec, plugin), slurm]
        with Builder(backend, spec.name, image, progress, is_kept=False, key=[format]) as builder:
            made = builder.run(["sh", "-ec", script, "make", *words], files, f"{name}.{format}")

    stem, _, content = made.partition(b"\n")
    folder.mkdir(parents=True, exist_ok=True)
    outputs = [folder / f"{stem.decode()}.{suffix}" for suffix in (format, "tar.gz")]
    outputs[0].write_bytes(content)
    with pack(files) as archive, gzip.open(outputs[1], "wb") as tarball:
        shutil.copyfileobj(archive, tarball)
    return outputs


def _ensured(backend: Backend, image: NodeImage, progress: Progress) -> str:
    return ensure_image(backend, recipe_for(image, backend.host_facts().architecture), progress)


def _words_of(plugin: Plugin | None) -> list[str]:
    if plugin is None:
        return ["pyxis"]
    return [plugin.name] if plugin.type == "spank" else [plugin.type, plugin.name]


def _kind(spec: ClusterSpec, plugin: Plugin | None) -> str:
    if plugin:
        return plugin.language
    return "runtime" if spec.enroot.is_builtin else "Python"


def _plugstack(spec: ClusterSpec, plugin: Plugin | None, name: str, root: str) -> Iterator[Entry]:
    """pyxis sorts last, since what follows it in task_init runs inside the container."""
    if plugin is None or plugin.type == "spank":
        path = f"/etc/slurm/plugstack.conf.d/{50 if plugin else 90}-{name}.conf"
        yield from rendered(
            {"slurm/packaged-plugstack.conf": path},
            {"spec": spec, "plugin": plugin, "folder": root},
        )
