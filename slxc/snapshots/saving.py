"""Saves a cluster that runs."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from slxc import cache
from slxc.archive import pack
from slxc.backends import ClusterState
from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.inspection import inspect
from slxc.connection.lock import cluster_lock
from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.parallel import counted, in_parallel
from slxc.paths import real_home
from slxc.progress import Progress
from slxc.sandbox.saving import save_images
from slxc.services import Role
from slxc.snapshots import file, sources, store
from slxc.snapshots.parts import parts_of
from slxc.snapshots.specs import table_of
from slxc.spec import ClusterSpec
from slxc.spec.hostlist import fold
from slxc.state.fingerprints import IMAGE
from slxc.state.record import Record, record_in
from slxc.state.recording import digests_of, sources_of_files, spec_of


def save(
    cluster: ClusterConnection,
    label: str | None,
    output: Path | None,
    progress: Progress,
    *,
    with_images: bool = False,
    overwrites: bool = False,
) -> store.Snapshot:
    """With neither a label nor a file, it gets a new label."""
    if label is None and output is None:
        label = store.new_label(cluster.name)
    targets = [*([] if label is None else [store.path_of(label)]), *([output] if output else [])]
    for target in targets:
        _check_target(target, str(target if target is output else label), overwrites=overwrites)
    with _scratch(progress) as folder:
        members = {}
        if with_images:
            members[file.IMAGES] = _save_images(cluster, folder / "images", progress)
        with cluster_lock(cluster.name, progress):
            index, parts = _take(cluster, folder, progress)
        progress.step("Writing the snapshot")
        for target in targets:
            file.write(target, index, parts | members)
    return store.described(targets[0].absolute(), label)


def save_while_locked(cluster: ClusterConnection, target: Path, progress: Progress) -> None:
    with _scratch(progress) as folder:
        file.write(target, *_take(cluster, folder, progress))


@contextmanager
def _scratch(progress: Progress) -> Iterator[Path]:
    name = f"snapshot-{os.urandom(4).hex()}"
    with cache.locked(name, progress), cache.scratch(name) as folder:
        yield folder


def _check_target(target: Path, name: str, *, overwrites: bool) -> None:
    if not target.parent.is_dir():
        raise SlxcError(f"there is no folder {target.parent}", cure="Make it, or name another.")
    if target.exists() and not target.is_file():
        raise SlxcError(f"{target} is not a file", cure=f"Name one, such as bug{store.SUFFIX}.")
    if target.exists() and target.stat().st_size and not overwrites:
        raise SlxcError(f"{name} exists", cure="Choose another name, or pass --yes to replace it.")


def _save_images(cluster: ClusterConnection, target: Path, progress: Progress) -> Path:
    spec = spec_of(cluster.present_record(), cluster.name, with_files=True)
    save_images(cluster.backend, spec, cluster.backend.host_facts().architecture, target, progress)
    return target


def _take(
    cluster: ClusterConnection, folder: Path, progress: Progress
) -> tuple[file.Index, dict[str, Path]]:
    state = cluster.state()
    cluster = ClusterConnection(cluster.backend, cluster.name, record := record_in(state))
    _refuse_if_not_whole(cluster, state)
    spec = spec_of(record, cluster.name, with_files=True)
    for warning in _warnings(record, spec):
        progress.warn(warning)
    listed, entries = sources.collect(spec)
    with pack(entries) as packed, (folder / "sources").open("wb") as copy:
        shutil.copyfileobj(packed, copy)
    inspected = in_parallel(inspect, cluster.nodes.values())
    parts = {part.member: part for part in parts_of(cluster)}
    paths = {member: folder / str(number) for number, member in enumerate(parts)}
    progress.step(f"Saving {cluster.name}")
    with _quiet(cluster):
        complaints = counted(lambda each: parts[each].save(paths[each]), list(parts), progress)
    for complaint in filter(None, complaints):
        progress.warn(f"The snapshot may lack these files:\n{complaint}")
    table = table_of(spec) | {"backend": cluster.backend.name}
    index = file.Index(
        format=file.FORMAT,
        cluster=cluster.name,
        made=datetime.now(UTC),
        architecture=cluster.backend.host_facts().architecture,
        mounts=table.pop("mounts", []),
        host=table.pop("host", None),
        spec=table,
        sources=listed,
        images=sorted({each.fingerprints[IMAGE] for each in inspected}),
        users=record.numbers.users,
        groups=record.numbers.groups,
        host_folders=list(map(str, _mounted_folders(record, spec))),
        is_broken=any(each.stopped_daemons for each in inspected),
    )
    return index, {file.SOURCES: folder / "sources", **paths}


def _mounted_folders(record: Record, spec: ClusterSpec) -> Iterator[Path]:
    yield from (each.source for each in spec.mounts)
    if spec.host:
        home = real_home() if spec.host.home else record.stand_ins
        yield from filter(None, [spec.host.project, home])


def _refuse_if_not_whole(cluster: ClusterConnection, state: ClusterState) -> None:
    name = cluster.name
    if joined := cluster.record.joined_cluster:
        raise SlxcError(
            f"{name} keeps its accounting in {joined}, so no snapshot of it would be whole",
            cure=f"Save {joined}, and copy what you need of {name} with `slxc cp`.",
        )
    if absent := [each for each in cluster.nodes if state.nodes.get(each) != "running"]:
        raise SlxcError(
            f"cannot save {name}, since not all nodes run: {fold(absent)}",
            cure=f"Start them with `slxc start --name {name}`, which undoes faults too.",
        )
    if not cluster.controller.ask(["mountpoint", "-q", LAYOUT.data_volume]).ok:
        raise SlxcError(
            f"{name} was made by an earlier slxc, and cannot be saved",
            cure="Copy out what you need, and make the cluster again: slxc down && slxc up",
        )


def _warnings(record: Record, spec: ClusterSpec) -> Iterator[str]:
    if digests_of(sources_of_files(record)) != record.contents.get("files", []):
        yield "[[files]] have changed since `up`. The snapshot has them as they are now."
    if spec.has_docker:
        yield "The images and containers of the nodes' Docker engines are left out."


@contextmanager
def _quiet(cluster: ClusterConnection) -> Iterator[None]:
    """The backup stops first, lest it take over, and then each daemon before those it needs."""
    first = [*cluster.nodes_with(Role.BACKUP), cluster.controller]
    with ExitStack() as stack:
        for node in dict.fromkeys([*first, *cluster.nodes.values()]):
            services = cluster.record.nodes[node.name].known_services
            with_data = (each for each in services if any(data.holds for data in each.data))
            daemons = [daemon for each in with_data for daemon in each.daemons]
            if names := [each.name for each in sorted(daemons, key=lambda each: -each.stage)]:
                stack.enter_context(_stopped(node, names))
        yield


@contextmanager
def _stopped(node: NodeConnection, daemons: list[str]) -> Iterator[None]:
    holding = node.begin("snapshots.keep_stopped", names=daemons)
    were_running = holding.read_until(b"\n", node.daemons.patience).decode().split()
    try:
        yield
    finally:
        holding.finish(b"", node.daemons.patience, quiet=True)
    node.daemons.wait_until_answering(were_running)
