"""The files that slxc gives a node."""

import socket
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from slxc.archive import Entry, entries_of
from slxc.errors import SlxcError
from slxc.host import HOST_NAME, SharedFolder, own_addresses, system_pythons
from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.nodes.boot import boot_files
from slxc.nodes.init_lists import listing, lists_for_the_init
from slxc.nodes.slurm_settings import own_settings, service_settings
from slxc.services import Context, Member, Role, Service, all_services, login_variables
from slxc.spec import ClusterSpec
from slxc.spec.basics import COMMANDS, FIRST_PORT_IN_PACK
from slxc.spec.hostlist import fold_in_order
from slxc.spec.nodes import NodeGroup
from slxc.spec.releases import RELEASES

_OF_SLURM = ("slurm.conf", "cgroup.conf", "gres.conf", "plugstack.conf", "prolog", "epilog")
# A site's copy of /etc must not change who may read these.
_OWN_FOLDERS = {
    *("/etc", "/etc/enroot", "/etc/munge", "/etc/slurm", "/usr", "/usr/local", "/var"),
    *volumes.SHARED,
    *volumes.PRIVATE,
}
# The engine mounts its own files over these. A node's init copies ours into them.
_ENGINE_MANAGED = ("/etc/hosts", "/etc/resolv.conf", "/etc/hostname")

# Sites' scripts look for the commands where a build from source puts them.
_AS_IF_FROM_SOURCE = [Entry(f"/usr/local/bin/{each}", link=f"/usr/bin/{each}") for each in COMMANDS]


class Files:
    """Renders once what all nodes share. Of two files with one path, the later one counts."""

    def __init__(self, cluster: Context, secrets: Mapping[str, bytes]) -> None:
        self._cluster, spec = cluster, cluster.spec
        self._common = [*_of_slurm(cluster), *_of_the_system(cluster)]
        for service in all_services():
            if service.is_on(spec):
                self._common += service.common_files(cluster) + service.secrets(cluster, secrets)
            else:
                self._common += service.files_while_off(cluster)
        self._site = [
            (each, list(entries_of(each.source, each.destination))) for each in spec.files
        ]
        self._mount_points = {each.destination for each in spec.mounts}
        _refuse_files_in_host_mounts([entry for _, entries in self._site for entry in entries])

    def of(
        self,
        node: Member,
        services: Sequence[Service],
        with_data: Sequence[Service],
        folders: Mapping[str, SharedFolder],
    ) -> tuple[Entry, ...]:
        """`with_data` has the services whose data the node keeps on the volume."""
        files = [
            *(() if node.slurm.source else _AS_IF_FROM_SOURCE),
            *self._common,
            *(entry for each in services for entry in each.files(self._cluster, node)),
            *boot_files(daemon for each in services for daemon in each.daemons),
            *lists_for_the_init(self._cluster, node, services, with_data, folders),
            *self._of_the_site(node, folders),
        ]
        files = list({entry.path: entry for entry in map(_redirected, files)}.values())
        for service in services:
            files = service.adjusted(files)
        return tuple(files)

    def _of_the_site(self, node: Member, folders: Mapping[str, SharedFolder]) -> Iterator[Entry]:
        hidden = tuple(f"{each.target}/" for each in folders.values())
        for table, entries in self._site:
            goes_here = table.goes_to(node.nodes[0])
            for entry in entries:
                is_shared = volumes.is_shared(entry.path)
                # To remove a shared folder later would take another node's mount along.
                is_kept_apart = entry.path in _OWN_FOLDERS or (
                    is_shared and entry.path in self._mount_points
                )
                if (
                    (Role.STORAGE in node.roles if is_shared else goes_here)
                    and not (entry.is_folder and is_kept_apart)
                    and not f"{entry.path}/".startswith(hidden)
                ):
                    _refuse_file_above_a_mount(entry, folders)
                    yield entry


def _refuse_file_above_a_mount(entry: Entry, folders: Mapping[str, SharedFolder]) -> None:
    for target in (each.target for each in folders.values()):
        if entry.content is not None and target.startswith(f"{entry.path}/"):
            raise SlxcError(
                f"{entry.path} is a file of [[files]], and the mount {target} needs a folder there",
                cure="Give one of the two another target.",
            )


def as_users_see_it(path: str) -> str:
    return path.replace(LAYOUT.engine_managed, "/etc")


def _of_slurm(cluster: Context) -> list[Entry]:
    return cluster.render(
        {f"slurm/{name}": f"/etc/slurm/{name}" for name in _OF_SLURM},
        hardware={
            each.nodes[0]: each.hardware for each in cluster.members.values() if each.hardware
        },
        node_lines=list(_node_lines(cluster.spec)),
        has_packs=bool(cluster.spec.packs),
        service_settings=service_settings(cluster),
        settings=own_settings(cluster),
    )


def _node_lines(spec: ClusterSpec) -> Iterator[tuple[NodeGroup, str]]:
    """The start of each line of slurm.conf that describes nodes."""
    for group in spec.nodes:
        if not group.is_packed:
            yield group, f"NodeName={group.names}"
            continue
        for pack, nodes in group.containers.items():
            ports = f"{FIRST_PORT_IN_PACK}-{FIRST_PORT_IN_PACK + len(nodes) - 1}"
            yield group, f"NodeName={fold_in_order(nodes)} NodeAddr={pack} Port=[{ports}]"


def _of_the_system(cluster: Context) -> list[Entry]:
    spec, files = cluster.spec, []
    targets = {
        "system/hosts": "/etc/hosts",
        "system/login-path": "/etc/profile.d/00-slxc-path.sh",
        "boot/neighbours": LAYOUT.neighbours,
        "boot/user-list": LAYOUT.user_list,
        "boot/releases": f"{LAYOUT.configuration}/releases",
    }
    if not spec.internet:
        targets["system/resolv.conf"] = "/etc/resolv.conf"
    if variables := login_variables(spec):
        files += cluster.render({"boot/login-env": LAYOUT.env}, variables=variables)
    if spec.env:
        targets["system/profile"] = "/etc/profile.d/slxc.sh"
    if spec.host:
        files += cluster.render({"boot/routes": LAYOUT.routes}, local_addresses=own_addresses())
        pythons = [f"{python} {venv}" for venv, python in system_pythons(spec.host).items()]
        files.append(listing(LAYOUT.system_pythons, pythons))
    local_names = [
        HOST_NAME,
        *({socket.gethostname()} - {"localhost", *spec.hostnames, *spec.packs}),
    ]
    return cluster.render(targets, host_names=local_names, releases=RELEASES) + files


def _redirected(entry: Entry) -> Entry:
    if entry.path not in _ENGINE_MANAGED:
        return entry
    return replace(entry, path=entry.path.replace("/etc", LAYOUT.engine_managed))


def _refuse_files_in_host_mounts(entries: Sequence[Entry]) -> None:
    for entry in entries:
        if entry.path.startswith(f"{LAYOUT.host_mounts}/"):
            raise SlxcError(
                f"[[files]] would write {entry.path}, where this machine's folders are mounted",
                cure="Give another target.",
            )
