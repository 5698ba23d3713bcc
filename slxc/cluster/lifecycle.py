"""up and down."""

from collections.abc import Mapping
from contextlib import suppress

from slxc.archive import Entry
from slxc.backends import Backend, NameTaken, NodeState, connect
from slxc.cache import locked
from slxc.cluster import access, engines
from slxc.cluster.cluster import Cluster
from slxc.cluster.doctor import add_diagnosis
from slxc.cluster.images import ensure_node_image
from slxc.cluster.node import Node
from slxc.cluster.provision import start_nodes
from slxc.cluster.readiness import NotReady, wait_until_ready
from slxc.cluster.record import has_code, nodes_in
from slxc.cluster.recording import record_of, refuse_changes
from slxc.cluster.software.builder import BUILDERS, Builder
from slxc.cluster.software.code import Code
from slxc.cluster.software.reloading import reload_nodes
from slxc.cluster.software.software import Software
from slxc.errors import SlxcError
from slxc.gpus import hardware_of
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.spec import ClusterSpec, checked, cluster_name, is_offline, load_spec


def up(spec: ClusterSpec | None = None, *, keep: bool = False) -> Cluster:
    """Create a cluster, or start what is missing of it, and return once a job has run on it.

    A new cluster that fails to start is removed, unless `keep` is true or only that job failed.
    """
    spec = checked(spec) if spec else load_spec()
    return bring_up(connect(spec.backend), spec, Progress(), keep=keep)


def bring_up(backend: Backend, spec: ClusterSpec, progress: Progress, *, keep: bool) -> Cluster:
    if is_offline():
        spec = spec.model_copy(update={"internet": False})
    record, hardware = record_of(spec), hardware_of(spec)

    with locked(f"cluster-{spec.name}", progress):
        if found := backend.clusters().get(spec.name):
            refuse_changes(found, record)
        else:
            engines.refuse_namesake(spec.name, backend.name)
        existing = _without_builders(backend, spec, found.nodes) if found else {}
        cluster = Cluster(backend, spec.name, nodes_in(record), is_new=not found)
        image = ensure_node_image(backend, spec, progress)
        try:
            subnet = (found and found.subnet) or backend.create_network(
                spec.name, record, internet=spec.internet, reaches_host=bool(spec.host)
            )
            is_whole = all(existing.get(name, "new") != "new" for name in spec.hostnames)
            software = [] if is_whole else _software(backend, spec, image, progress)
            progress.step(f"Starting {len(spec.hostnames)} nodes")
            start_nodes(backend, spec, image, subnet, software, hardware, existing)
            if found and has_code(found):
                # First, since the old build may be what keeps a daemon from starting.
                reload_nodes(backend, spec.name, cluster.nodes, Code.of(spec), progress)
            in_parallel(Node._start_daemons, map(cluster.node, existing))
            wait_until_ready(cluster, spec, progress)
        except BaseException as error:
            try:
                if isinstance(error, SlxcError):
                    add_diagnosis(error, backend, spec)
            finally:
                if not (found or keep or isinstance(error, NotReady | NameTaken)):
                    progress.step("Removing the unfinished cluster")
                    with suppress(SlxcError):  # the first error says more
                        cluster.down()
            raise
    return cluster


def _without_builders(
    backend: Backend, spec: ClusterSpec, nodes: Mapping[str, NodeState]
) -> dict[str, NodeState]:
    """A builder is what a killed slxc left, unless it has Slurm's build tree."""
    for name in nodes:
        if name.startswith(BUILDERS) and not spec.slurm.source:
            backend.remove(spec.name, name)
    return {name: state for name, state in nodes.items() if not name.startswith(BUILDERS)}


def _software(backend: Backend, spec: ClusterSpec, image: str, progress: Progress) -> list[Entry]:
    with Builder(backend, spec.name, image, progress, is_kept=bool(spec.slurm.source)) as builder:
        return Software(Code.of(spec), builder).for_new_nodes(backend)


def down(name: str | None = None) -> bool:
    """Remove everything that a cluster owns, whatever its state. False if there was nothing."""
    name = cluster_name(name)
    with locked(f"cluster-{name}", Progress()):
        if found := engines.Survey().look_for(name):
            found[0].remove(name)
        access.forget(name)
    return found is not None
