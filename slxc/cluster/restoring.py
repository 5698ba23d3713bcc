"""Makes a cluster from a snapshot.

An engine cannot swap one cluster for another at a stroke. So the old one is saved first, and
until the new one is whole, that copy is what the name stands for.
"""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from slxc import reconcile
from slxc.archive import Entry
from slxc.backends import Backend, ClusterState
from slxc.cluster import access, calls, power
from slxc.cluster.planning import Planner
from slxc.connection import ClusterConnection, engines
from slxc.connection.inspection import inspect
from slxc.connection.joining import records_of_joiners
from slxc.connection.lock import changing
from slxc.connection.node_states import give_up_jobs, return_to_service, slurm_states
from slxc.errors import SlxcError
from slxc.gpus import hardware_of
from slxc.imaging import saved
from slxc.imaging.in_engine import ensure_image, recipes_of
from slxc.layout import LAYOUT
from slxc.parallel import counted, in_parallel
from slxc.paths import cluster_folder, unfinished_restore
from slxc.progress import Progress
from slxc.reconcile.actions.containers import Add, Build
from slxc.services import Role
from slxc.slurm import DEFAULT_USER
from slxc.snapshots import specs
from slxc.snapshots.file import IMAGES, Index, SnapshotFile, opened
from slxc.snapshots.parts import parts_of
from slxc.snapshots.saving import save_while_locked
from slxc.snapshots.store import Snapshot
from slxc.spec import ClusterSpec
from slxc.state.record import Numbers, Record, record_in
from slxc.state.recording import record_of
from slxc.waiting import wait_for

_OLD = "old.slxc"
_Found = tuple[Backend, ClusterState] | None


@dataclass(frozen=True)
class Question:
    cluster: str
    replaces: bool
    access: list[str]
    """What somebody else's file asks of this machine."""

    def __str__(self) -> str:
        lines = [
            f"This replaces the cluster {self.cluster}, with its jobs and files."
        ] * self.replaces
        if self.access:
            lines += ["The snapshot wants:", *(f"  {each}" for each in self.access)]
        return "\n".join(lines)

    def refusal(self, cure: str) -> SlxcError:
        return SlxcError(
            "nothing was restored, since that needs a yes", details=str(self), cure=cure
        )


def restore(
    source: Snapshot | Path,
    name: str | None,
    consent: Callable[[Question], None],
    progress: Progress,
    *,
    backend: str | None = None,
    without_access: bool = False,
) -> ClusterConnection:
    """By default it has the snapshot's name, and the back end of what it replaces."""
    is_own = isinstance(source, Snapshot)
    with opened(source.path if isinstance(source, Snapshot) else source) as file:
        progress.step("Checking the snapshot")
        file.check()
        name = name or file.index.cluster
        undo_unfinished(name, progress)
        found = engines.Survey().look_for(name)
        choices = {"name": name}
        if backend := backend or (found and found[0].name):
            choices["backend"] = backend
        with _folder_for_sources(name) as folder:
            spec = specs.spec_in(file, choices, folder, progress, is_own=is_own)
            spec = specs.without_access(spec) if without_access else spec
            hardware_of(spec)  # which refuses a GPU that the host lacks
            _refuse_if_not_replaceable(found)
            wanted = [] if is_own else [*specs.access_of(spec), *_wish_for_images(file)]
            if found or wanted:
                consent(Question(name, bool(found), wanted))
            _have_images(file, spec, folder, progress)
            old = _running(found, progress) if found else None
            with changing(name, progress):
                return _replace(old, file, spec, progress)


def undo_unfinished(name: str, progress: Progress) -> None:
    """Goes back to what was there before a restore that was killed, if one was."""
    if not unfinished_restore(name).exists():
        return
    with changing(name, progress):
        if unfinished_restore(name).exists():  # or it was only under way
            progress.warn(f"A restore of {name} was cut short, so slxc goes back.")
            try:
                _go_back(name, progress)
            except SlxcError as error:
                if (copy := unfinished_restore(name) / _OLD).exists():
                    error.details += f"\nThe old cluster is in {copy}, which `slxc down` deletes."
                raise


@contextmanager
def _folder_for_sources(name: str) -> Iterator[Path]:
    """A cluster reads its sources for as long as it lives."""
    parent = cluster_folder(name) / "sources"
    parent.mkdir(0o700, parents=True, exist_ok=True)
    folder = Path(mkdtemp(dir=parent))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for earlier in set(parent.iterdir()) - {folder}:
        shutil.rmtree(earlier, ignore_errors=True)


def _refuse_if_not_replaceable(found: _Found) -> None:
    if not found:
        return
    backend, state = found
    record = record_in(state)
    if record.joined_cluster or records_of_joiners(state.name, backend.clusters()):
        raise _cannot_replace(state.name, "It shares its accounting with another cluster.")
    if state.spans_hosts or state.hosts or "shared_path" in record.settings:
        raise _cannot_replace(state.name, "It uses several hosts, or a shared_path.")


def _cannot_replace(name: str, reason: str) -> SlxcError:
    return SlxcError(
        f"{name} is left as it is, since a restore that failed could not bring it back",
        details=reason,
        cure=f"Restore under another --name, or first remove it with `slxc down --name {name}`.",
    )


def _wish_for_images(file: SnapshotFile) -> list[str]:
    return ["to put its node images into your cache, where other clusters use them"] * file.has(
        IMAGES
    )


def _have_images(file: SnapshotFile, spec: ClusterSpec, folder: Path, progress: Progress) -> None:
    """Before the old cluster goes, since a build is what fails most often."""
    backend = engines.backend_for(spec)
    architecture = backend.host_facts().architecture
    if architecture != file.index.architecture:
        progress.warn(f"The snapshot is from {file.index.architecture}. Its programs may not run.")
    elif file.has(IMAGES):
        with file.open(IMAGES) as member, (folder / IMAGES).open("wb") as copy:
            shutil.copyfileobj(member, copy)
        saved.load(folder / IMAGES, architecture, progress)
        (folder / IMAGES).unlink()
    for recipe in recipes_of(spec, architecture):
        ensure_image(backend, recipe, progress)


def _running(found: tuple[Backend, ClusterState], progress: Progress) -> ClusterConnection:
    backend, state = found
    cluster = ClusterConnection(backend, state.name, record_in(state))
    if any(state.nodes.get(each) != "running" for each in cluster.nodes):
        try:
            power.start(cluster, progress)
        except SlxcError as error:
            raise _cannot_replace(cluster.name, error.brief) from None
    return cluster


def _replace(
    old: ClusterConnection | None, file: SnapshotFile, spec: ClusterSpec, progress: Progress
) -> ClusterConnection:
    mark = unfinished_restore(spec.name)
    preparing = mark.with_suffix(".new")
    shutil.rmtree(preparing, ignore_errors=True)
    preparing.mkdir()
    if old:
        try:
            save_while_locked(old, preparing / _OLD, progress)
        except SlxcError as error:
            raise _cannot_replace(old.name, f"{error.brief}\n{error.details}".strip()) from None
    preparing.rename(mark)
    try:
        cluster = _create(file, spec, progress)
    except BaseException as error:
        progress.step("Going back")
        with suppress(SlxcError):  # the mark stays, and the first error says more
            _go_back(spec.name, progress)
            if isinstance(error, SlxcError) and old:
                error.details += f"\n{spec.name} is back as it was, with its running jobs requeued."
        raise
    _drop_mark(spec.name)
    return cluster


def _go_back(name: str, progress: Progress) -> None:
    if (copy := unfinished_restore(name) / _OLD).exists():
        with opened(copy) as file:
            folder = Path(mkdtemp(dir=cluster_folder(name) / "sources"))
            _create(file, specs.spec_in(file, {}, folder, progress, is_own=True), progress)
    else:
        _remove(name)
    _drop_mark(name)


def _drop_mark(name: str) -> None:
    mark = unfinished_restore(name)
    shutil.rmtree(mark.rename(mark.with_suffix(".new")))


def _remove(name: str) -> None:
    if found := engines.Survey().look_for(name):
        found[0].remove(name)


def _create(file: SnapshotFile, spec: ClusterSpec, progress: Progress) -> ClusterConnection:
    _remove(spec.name)
    cluster = _with_idle_nodes(file.index, spec, progress)
    progress.step("Restoring the files")
    counted(lambda part: part.restore(file), parts_of(cluster), progress)
    progress.step("Starting the daemons")
    _start(cluster)
    if "sshd" in cluster.login.daemons.names:  # whose keys are new
        access.ssh_config(cluster.login, cluster.record.host_user or DEFAULT_USER)
    return cluster


def _with_idle_nodes(index: Index, spec: ClusterSpec, progress: Progress) -> ClusterConnection:
    """They run, and their daemons do not."""
    planner = Planner.of(engines.backend_for(spec), spec)
    earlier = Record(nodes={}, numbers=Numbers(users=index.users, groups=index.groups))
    record = record_of(planner.spec, earlier)
    cluster = ClusterConnection(planner.cluster.backend, spec.name, record)
    planner = replace(planner, cluster=cluster)
    cluster.make_stand_ins()
    calls.forget(spec.name)
    actions, work = planner.plan(planner.with_network(), progress)
    reconcile.apply([each for each in actions if isinstance(each, Build)], work)
    for name, (image, software) in work.built.items():
        folders = (f"{LAYOUT.service_definitions}/{e}" for e in cluster.nodes[name].daemons.names)
        work.built[name] = image, [*software, *(Entry(f"{each}/down", b"") for each in folders)]
    reconcile.apply([each for each in actions if isinstance(each, Add)], work)
    in_parallel(inspect, cluster.nodes.values())  # which waits for each one's init
    return cluster


def _start(cluster: ClusterConnection) -> None:
    """Compute nodes go last, once the controller has heard that they have lost their jobs."""
    compute, controller = cluster.nodes_with(Role.COMPUTE), cluster.controller
    in_parallel(lambda node: node.daemons.start(), set(cluster.nodes.values()) - set(compute))
    patience = controller.daemons.patience
    states = wait_for("slurmctld", lambda: slurm_states(controller), timeout=patience)
    give_up_jobs(controller, list(states))
    in_parallel(lambda node: node.daemons.start(), compute)
    were_down = {name for name, each in states.items() if each.state.startswith("down")}
    return_to_service(controller, [node for node in compute if node.name not in were_down])
