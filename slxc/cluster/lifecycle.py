"""up, attach and down."""

from contextlib import suppress

from slxc.backends import Backend, NameTaken, connect
from slxc.cache import locked
from slxc.cluster import engines
from slxc.cluster.cluster import Cluster
from slxc.cluster.doctor import add_diagnosis
from slxc.cluster.guest_software import BUILDER, guest_software
from slxc.cluster.images import ensure_node_image
from slxc.cluster.node import Node
from slxc.cluster.provision import start_nodes
from slxc.cluster.readiness import NotReady, wait_until_ready
from slxc.cluster.record import nodes_in, nodes_of, record_of, refuse_changes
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
            backend.remove(spec.name, BUILDER)
        else:
            engines.refuse_namesake(spec.name, backend.name)
        existing = (
            {name: state for name, state in found.nodes.items() if name != BUILDER} if found else {}
        )
        cluster = Cluster(backend, spec.name, nodes_in(record), is_new=not found)
        image = ensure_node_image(backend, spec, progress)
        try:
            subnet = (found and found.subnet) or backend.create_network(
                spec.name, record, internet=spec.internet
            )
            software = guest_software(backend, spec, image, progress)
            progress.step(f"Starting {len(spec.hostnames)} nodes")
            start_nodes(backend, spec, image, subnet, software, hardware, existing)
            in_parallel(Node._start_daemons, map(cluster.node, existing))
            progress.step("Running a first job")
            wait_until_ready(cluster, spec)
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


def attach(name: str | None = None) -> Cluster:
    """An existing cluster. The name defaults as on the command line."""
    backend, state = engines.find(cluster_name(name))
    return Cluster(backend, state.name, nodes_of(state))


def down(name: str | None = None) -> bool:
    """Remove everything that a cluster owns, whatever its state. False if there was nothing."""
    name = cluster_name(name)
    with locked(f"cluster-{name}", Progress()):
        if found := engines.Survey().look_for(name):
            found[0].remove(name)
    return found is not None
