"""Brings each node into being, with its files, and starts it."""

from collections.abc import Mapping
from dataclasses import replace
from ipaddress import IPv4Network
from itertools import islice

from slxc.archive import Entry, entries_of, pack
from slxc.backends import Backend, NodePlan, NodeState
from slxc.cluster.daemons import INIT, daemons_of, services_of
from slxc.cluster.node import Node
from slxc.cluster.secrets import secrets_of
from slxc.cluster.software.code import Code
from slxc.cluster.software.live import live_folders
from slxc.gpus import Hardware
from slxc.host import shared_folders
from slxc.parallel import in_parallel
from slxc.render import render_files, render_node_files, render_service_files, shared_folder_list
from slxc.spec import CONTROLLER, ClusterSpec

_SHARED_PATHS = ("/home", "/shared")
_PRIVATE_PATHS = ("/local", "/tmp")
# An overlay's layers cannot lie on the node's root, which is one itself.
_DOCKER_PATHS = ("/var/lib/docker", "/var/lib/containerd")
# A site's copy of /etc must not change who may read these.
_OWN_FOLDERS = {
    "/etc",
    "/etc/enroot",
    "/etc/munge",
    "/etc/slurm",
    "/usr",
    "/usr/local",
    "/var",
    *_SHARED_PATHS,
    *_PRIVATE_PATHS,
}
_CONTROLLER_SHM_MIB = 2048
# The engine mounts its own files over these. A node's init copies ours into them.
_ENGINE_MANAGED = ("/etc/hosts", "/etc/resolv.conf", "/etc/hostname")


def start_nodes(
    backend: Backend,
    spec: ClusterSpec,
    image: str,
    subnet: IPv4Network,
    software: list[Entry],
    hardware: Mapping[str, Hardware],
    existing: Mapping[str, NodeState],
) -> None:
    """Does only what `existing` shows to be missing, so it also completes an interrupted start."""
    after_gateway = map(str, islice(subnet.hosts(), 1, None))
    addresses = dict(zip(spec.hostnames, after_gateway, strict=False))
    enforced = [limit for limit, works in backend.host_facts().limits.items() if works]
    configuration = render_files(spec, addresses, enforced, hardware)
    started = [Node(backend, spec.name, name) for name, state in existing.items() if state != "new"]
    common = [*software, *configuration, *secrets_of(spec, started)]
    live = {mount: folder.source for mount, folder in live_folders(Code.of(spec)).items()}
    services = render_service_files(spec, addresses)
    has_shared_files = existing.get(CONTROLLER, "new") != "new"

    def start(name: str) -> None:
        if name not in existing:
            plan = _plan(spec, name, image, addresses[name], hardware.get(name))
            backend.create_node(spec.name, replace(plan, host_folders=live))
        if existing.get(name, "new") == "new":
            files = common + render_node_files(spec, name, addresses, hardware.get(name))
            files += [*services[name == CONTROLLER], shared_folder_list(spec, name)]
            files += _site_files(spec, name, with_shared=not has_shared_files)
            with pack(map(_redirected, files)) as archive:
                backend.seed(spec.name, name, archive)
        backend.set_running(spec.name, name, True)

    in_parallel(start, spec.hostnames)


def _plan(spec: ClusterSpec, name: str, image: str, address: str, own: Hardware | None) -> NodePlan:
    command = (*INIT, *daemons_of(name), *services_of(spec).get(name, ()))
    plan = NodePlan(
        name, image, command, address, _SHARED_PATHS, _PRIVATE_PATHS, manages_devices=spec.has_gpus
    )
    folders = shared_folders(spec, name)
    plan = replace(
        plan,
        host_files={path: each.source for path, each in folders.items() if each.kind != "writable"},
        writable_folders={
            path: each.source for path, each in folders.items() if each.kind == "writable"
        },
        acts_as_host=bool(spec.host or spec.mounts),
        # For its table of neighbours, and the routes to the host's addresses.
        capabilities=("NET_ADMIN",),
    )
    if name == CONTROLLER:
        capabilities = (*plan.capabilities, *spec.controller.capabilities)
        return replace(plan, shm_mib=_CONTROLLER_SHM_MIB, capabilities=capabilities)
    group = spec.compute_nodes[name]
    driver = own.files if own and group.gpu_driver else ()
    return replace(
        plan,
        private_paths=(*_PRIVATE_PATHS, *(_DOCKER_PATHS if group.docker else ())),
        shm_mib=group.memory,
        devices=own.devices if own else {},
        host_files={
            **plan.host_files,
            **{file.path: file.source for file in driver if file.source},
        },
        capabilities=(*plan.capabilities, *group.capabilities),
        manages_network=group.docker,
    )


def _site_files(spec: ClusterSpec, node: str, *, with_shared: bool) -> list[Entry]:
    """What lands on a shared volume is written once, through the controller."""
    chosen = []
    for file in spec.files:
        goes_here = file.goes_to(node)
        for entry in entries_of(file.source, file.destination):
            if entry.is_folder and entry.path in _OWN_FOLDERS:
                continue
            is_shared = f"/{entry.path.split('/')[1]}" in _SHARED_PATHS
            if (with_shared and node == CONTROLLER) if is_shared else goes_here:
                chosen.append(entry)
    return chosen


def _redirected(entry: Entry) -> Entry:
    if entry.path not in _ENGINE_MANAGED:
        return entry
    return replace(entry, path=entry.path.replace("/etc/", "/etc/slxc/engine-managed/"))
