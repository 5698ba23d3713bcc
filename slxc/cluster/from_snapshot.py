"""Makes the cluster of a snapshot where there is none."""

import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from slxc import reconcile
from slxc.archive import Entry
from slxc.cluster import access, calls
from slxc.cluster.planning import Planner
from slxc.connection import ClusterConnection, NodeConnection, engines
from slxc.connection.inspection import inspect
from slxc.connection.node_states import give_up_jobs, return_to_service, slurm_states
from slxc.doctor.memory import refuse_if_too_large
from slxc.errors import SlxcError
from slxc.imaging import saved
from slxc.imaging.in_engine import ensure_image, recipe_for, recipes_of
from slxc.layout import LAYOUT
from slxc.nodes import images_of
from slxc.nodes.code import Code
from slxc.parallel import counted, in_parallel
from slxc.progress import Progress
from slxc.reconcile.actions.containers import Add, Build
from slxc.sandbox.reloading import software_of
from slxc.services import Role
from slxc.slurm import DEFAULT_USER
from slxc.snapshots.file import IMAGES, Index, SnapshotFile
from slxc.snapshots.parts import parts_of
from slxc.spec import ClusterSpec
from slxc.state.record import Numbers, Record
from slxc.state.recording import record_of
from slxc.waiting import wait_for


def load_images(file: SnapshotFile, spec: ClusterSpec, folder: Path, progress: Progress) -> None:
    """`folder` is for a passing copy."""
    architecture = engines.backend_for(spec).host_facts().architecture
    if architecture != file.index.architecture:
        progress.warn(f"The snapshot is from {file.index.architecture}. Its programs may not run.")
        return
    if file.has(IMAGES):
        with file.open(IMAGES) as member, (folder / IMAGES).open("wb") as copy:
            shutil.copyfileobj(member, copy)
        saved.load(folder / IMAGES, architecture, progress)
        (folder / IMAGES).unlink()
    if {each.engine_name for each in recipes_of(spec, architecture)} != set(file.index.images):
        progress.warn("The snapshot's node images had other inputs, as with another slxc.")


def prepare(spec: ClusterSpec, progress: Progress) -> None:
    """Does what fails most often, and changes no cluster."""
    backend = engines.backend_for(spec)
    facts = backend.host_facts()
    refuse_if_too_large(spec, facts, backend.clusters())
    images = images_of(spec)
    in_engine = {
        each: ensure_image(backend, recipe_for(each, facts.architecture), progress)
        for each in set(images.values())
    }
    software_on = software_of(backend, Code.of(spec), progress)
    for software in {software_on(node, in_engine[image]) for node, image in images.items()}:
        with software.builder(spec.name) as builder:
            software.for_new_nodes(builder)


def create(
    file: SnapshotFile, spec: ClusterSpec, progress: Progress, *, must_work: bool
) -> ClusterConnection:
    """Unless it must work, it stays even if a daemon does not start."""
    cluster = _with_idle_nodes(file.index, spec, progress)
    progress.step("Restoring the files")
    counted(lambda part: part.restore(file), parts_of(cluster), progress)
    progress.step("Starting the daemons")
    try:
        _start(cluster)
    except SlxcError as error:
        if must_work:
            raise
        progress.warn(f"{error.brief}\n{error.details}".strip())
        in_parallel(_start_what_can, cluster.nodes.values())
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
    names = (name for node in compute for name in node.slurm_names if name not in were_down)
    return_to_service(controller, list(map(cluster.node, names)))


def _start_what_can(node: NodeConnection) -> None:
    with suppress(SlxcError):
        node.daemons.start()
