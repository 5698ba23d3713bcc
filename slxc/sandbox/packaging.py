"""A plugin as a .deb and a tarball, for a cluster that has no slxc."""

import gzip
import shutil
from collections.abc import Iterator
from importlib.metadata import version as version_of
from pathlib import Path

from slxc.archive import Entry, pack
from slxc.backends import Backend
from slxc.connection.lock import cluster_lock
from slxc.errors import SlxcError
from slxc.imaging.in_engine import ensure_node_image
from slxc.nodes.code import Code
from slxc.nodes.installation import Installation
from slxc.progress import Progress
from slxc.render import rendered
from slxc.sandbox.builder import Builder
from slxc.sandbox.software import Software
from slxc.spec import ClusterSpec, Plugin


def package(
    backend: Backend,
    spec: ClusterSpec,
    plugin: Plugin | None,
    folder: Path,
    version: str | None,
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
    with cluster_lock(spec.name, progress):
        image = ensure_node_image(backend, spec, progress)
        with Builder.beside(backend, spec, image, progress) as builder:
            software = Software(
                code, image, backend, progress, Installation(root, root, ("--for-package",))
            )
            parts = software.parts
            chosen = [parts.plugin(plugin)] if plugin else [parts.guest([]), parts.pyxis()]
            files = [each for part in chosen for each in software.build(builder, part)]
            files += _plugstack(spec, plugin, name, root)

            progress.step(f"Packaging {name}")
            script = Path(__file__).with_name("make-deb.sh").read_text(encoding="utf-8")
            words = [name, version or version_of("slxc"), _kind(spec, plugin)]
            made = builder.run(["sh", "-ec", script, "make-deb", *words], files, f"{name}.deb")

    stem, _, deb = made.partition(b"\n")
    folder.mkdir(parents=True, exist_ok=True)
    outputs = [folder / f"{stem.decode()}{suffix}" for suffix in (".deb", ".tar.gz")]
    outputs[0].write_bytes(deb)
    with pack(files) as archive, gzip.open(outputs[1], "wb") as tarball:
        shutil.copyfileobj(archive, tarball)
    return outputs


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
