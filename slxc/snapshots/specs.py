"""The spec in a snapshot, and what that asks of the machine that restores it."""

import os
import tarfile
from collections.abc import Iterator
from copy import deepcopy
from pathlib import Path
from typing import Any

from slxc.progress import Progress
from slxc.sandbox.requirements import has_requirements
from slxc.snapshots import sources
from slxc.snapshots.file import SOURCES, Damaged, SnapshotFile, member_of
from slxc.spec import ClusterSpec, parse_spec


def table_of(spec: ClusterSpec) -> dict[str, Any]:
    """For a single machine, whatever the spec's hosts. It names what a default could change."""
    not_saved: Any = {"shared_path": True, "nodes": {"__all__": {"hosts"}}}
    table = spec.model_dump(mode="json", exclude_defaults=True, exclude=not_saved)
    if not spec.slurm.source:
        table.setdefault("slurm", {})["version"] = spec.slurm.version
    return table


def spec_in(
    file: SnapshotFile, choices: dict[str, str], folder: Path, progress: Progress, *, is_own: bool
) -> ClusterSpec:
    """Its sources go into `folder`. One's own snapshot uses those that are still in place."""
    index = file.index
    table = deepcopy(index.spec) | _mounts_at_hand(file, progress) | choices
    try:
        with file.open(SOURCES) as archive:
            paths = sources.extract(archive, index.sources, folder)
        given = {
            tuple(each.key): Path(each.origin) if is_own and sources.is_in_place(each) else path
            for each, path in zip(index.sources, paths, strict=True)
        }
        for (*way, last), path in given.items():
            inner: Any = table
            for part in way:
                inner = inner[part]
            inner[last] = path
    except (tarfile.TarError, FileExistsError, LookupError, TypeError, ValueError) as error:
        raise Damaged(file.path, f"Its sources cannot be used: {error}") from None
    if is_own and (edited := [e.origin for e in index.sources if sources.is_edited(e)]):
        progress.warn(
            f"{edited[0]} has changed since, so the cluster gets the snapshot's copy. "
            "`slxc up` has it use yours again."
        )
    table |= {"setup": (), "ready": {}}
    spec = parse_spec(table, folder, origin=f"the cluster in {file.path}")
    if sources.paths_in(spec) != given or spec.placement or spec.shared_path or spec.joined_cluster:
        raise Damaged(file.path, "It names a file, a host or a cluster that it does not hold.")
    if not all(file.has(member_of(each)) for each in spec.containers):
        raise Damaged(file.path, "It lacks a node.")
    if spec.name == index.cluster or spec.slurm.setting("ClusterName"):
        return spec
    # The queue and the database belong to that name.
    conf = {**spec.slurm.conf, "ClusterName": index.cluster}
    slurm = spec.slurm.model_dump(exclude_unset=True) | {"conf": conf}
    return parse_spec(dict(spec) | {"slurm": slurm}, folder, origin=str(file.path))


def _mounts_at_hand(file: SnapshotFile, progress: Progress) -> dict[str, Any]:
    def is_here(path: object) -> bool:
        if not (exists := os.path.exists(str(path))):
            progress.warn(f"This machine has no {_shown(path)}, so it is not mounted.")
        return exists

    host = dict(file.index.host or {})
    if "python" in host and not is_here(host["python"]):
        del host["python"]
    return {
        "mounts": [each for each in file.index.mounts if is_here(each.get("source"))],
        "host": host if host and is_here(host.get("project")) else None,
    }


def without_access(spec: ClusterSpec) -> ClusterSpec:
    """It has no mount, device or capability."""
    table = dict(spec) | {
        "mounts": (),
        "host": None,
        "controller": dict(spec.controller) | {"capabilities": ()},
        "nodes": [dict(each) | {"capabilities": (), "host_gpus": ()} for each in spec.nodes],
    }
    return parse_spec(table, Path.cwd(), origin="the snapshot's cluster without access")


def access_of(spec: ClusterSpec) -> Iterator[str]:
    """What it has of this machine that the default cluster has not."""
    for mount in spec.mounts:
        use = "read" if mount.readonly else "read and change"
        yield f"to {use} {_shown(mount.source.resolve())}"
    if host := spec.host:
        yield f"to read and change {_shown(host.project)}"
        yield from ["to read and change your home"] * host.home
        python = _shown(host.python) if host.python else "your Python"
        yield f"to run and read {python}, and to reach this machine's ports"
    yield from (f"the capability {each} on the controller" for each in spec.controller.capabilities)
    for group in spec.nodes:
        yield from (f"the capability {each} on {group.names}" for each in group.capabilities)
        yield from (f"this machine's GPU {each} on {group.names}" for each in group.host_gpus)
    bases = dict.fromkeys(each.base_image for each in spec.per_node().values())
    yield from (f"to pull and run the image {each}" for each in bases if each)
    for plugin in spec.plugins:
        if plugin.language == "Python" and has_requirements(plugin.source):
            yield f"to run pip on this machine, for what the plugin {plugin.name} requires"


def _shown(path: object) -> str:
    """A control character could hide a line of the question."""
    return text if (text := str(path)).isprintable() else repr(text)
