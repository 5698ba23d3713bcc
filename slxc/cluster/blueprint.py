"""What each node of a spec should be: its container, and its files."""

from dataclasses import replace
from functools import cached_property
from ipaddress import IPv4Network

from slxc.archive import Entry, digest, entries_of
from slxc.backends import Backend, NodePlan
from slxc.cluster.daemons import INIT, daemons_of, services_of
from slxc.cluster.images import packages_of
from slxc.cluster.node import Node
from slxc.cluster.numbering import Numbering
from slxc.cluster.placement import placed, placement_files
from slxc.cluster.secrets import secrets_of
from slxc.cluster.software.code import Code
from slxc.cluster.software.live import live_folders
from slxc.gpus import Hardware, hardware_of
from slxc.host import shared_folders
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


class Blueprint:
    def __init__(
        self,
        backend: Backend,
        spec: ClusterSpec,
        record: str,
        subnet: IPv4Network,
        keeper: Node | None,
    ) -> None:
        """`keeper` is a node that has the cluster's secrets."""
        self.spec, self.code = spec, Code.of(spec)
        self._facts, self._hardware = backend.host_facts(), hardware_of(spec)
        numbers = Numbering.of(record)
        self._addresses = numbers.addresses(subnet)
        self._live = live_folders(self.code)
        self._daemons = services_of(spec)
        enforced = [limit for limit, works in self._facts.limits.items() if works]
        self._common = render_files(spec, self._addresses, enforced, self._hardware)
        self._common += secrets_of(spec, keeper)
        self._services = render_service_files(spec, self._addresses, numbers.accounts(spec))
        self._site = [
            (each, list(entries_of(each.source, each.destination))) for each in spec.files
        ]

    def container(self, name: str, image: str) -> NodePlan:
        command = (*INIT, *daemons_of(name), *self._daemons.get(name, ()))
        plan = NodePlan(name, image, command, self._addresses[name], _SHARED_PATHS, _PRIVATE_PATHS)
        plan = _completed(plan, self.spec, self._hardware.get(name))
        live = {mount: folder.source for mount, folder in self._live.items()}
        return placed(self.spec, replace(plan, host_folders=live))

    def identity(self, name: str) -> str:
        """Only a new container can change it. An upgrade or a move of slxc itself does not."""
        live = {each.target: each.source for each in self._live.values() if not each.is_ours}
        plan = replace(self.container(name, self._image_inputs), shm_mib=0, host_folders=live)
        mounts = [each.target for each in shared_folders(self.spec, name).values()]
        return digest([], repr({key: value for key, value in vars(plan).items() if value}), *mounts)

    def files(self, name: str) -> list[Entry]:
        """What lands on a shared volume is among the controller's."""
        spec = self.spec
        files = self._common + render_node_files(
            spec, name, self._addresses, self._hardware.get(name)
        )
        files += [*self._services[name == CONTROLLER], shared_folder_list(spec, name)]
        files += placement_files(spec, name)
        # A mount would hide such a file, or else pass it on to the host.
        mounts = tuple(f"{each.target}/" for each in shared_folders(spec, name).values())
        for table, entries in self._site:
            files += [
                entry
                for entry in entries
                if not (entry.is_folder and entry.path in _OWN_FOLDERS)
                and not f"{entry.path}/".startswith(mounts)
                and (name == CONTROLLER if is_shared(entry.path) else table.goes_to(name))
            ]
        return list({entry.path: entry for entry in map(_redirected, files)}.values())

    @cached_property
    def _image_inputs(self) -> str:
        spec = self.spec
        packages = sorted(packages_of(spec))
        # A build of Slurm or another enroot leaves files that nothing would remove.
        builds = bool(spec.slurm.source), spec.enroot.is_builtin
        return repr((spec.slurm.release, spec.base_image, packages, builds))


def is_on_volume(path: str) -> bool:
    return f"/{path.split('/')[1]}" in (*_SHARED_PATHS, *_PRIVATE_PATHS)


def is_shared(path: str) -> bool:
    return f"/{path.split('/')[1]}" in _SHARED_PATHS


def _completed(plan: NodePlan, spec: ClusterSpec, own: Hardware | None) -> NodePlan:
    name = plan.name
    folders = shared_folders(spec, name)
    plan = replace(
        plan,
        host_files={path: each.source for path, each in folders.items() if each.kind != "writable"},
        writable_folders={
            path: each.source for path, each in folders.items() if each.kind == "writable"
        },
        manages_devices=spec.has_gpus,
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
    )


def _redirected(entry: Entry) -> Entry:
    if entry.path not in _ENGINE_MANAGED:
        return entry
    return replace(entry, path=entry.path.replace("/etc/", "/etc/slxc/engine-managed/"))
