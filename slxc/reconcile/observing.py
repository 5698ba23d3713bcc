"""Reads a cluster, and changes nothing. It looks closely only at nodes that differ."""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from ipaddress import IPv4Network

from slxc.archive import Entry
from slxc.backends import ClusterState, subnets
from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.inspection import inspect
from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.nodes.boot import is_boot_file
from slxc.nodes.manifest import Manifest, content_hash
from slxc.nodes.members import services_of
from slxc.parallel import in_parallel
from slxc.reconcile import slurm_conf
from slxc.reconcile.file_changes import FileChanges
from slxc.reconcile.wanted import Wanted
from slxc.sandbox.builder import BUILDERS
from slxc.sandbox.reloading import SoftwareOn
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.spec import ClusterSpec
from slxc.spec.basics import PACK_PREFIX
from slxc.spec.hostlist import expand
from slxc.state import faults, fingerprints
from slxc.state.observed import (
    EARLIER_RELEASES,
    HANDED_OVER,
    Job,
    Observed,
    ObservedFiles,
    ObservedNode,
)
from slxc.state.record import Record, record_in

# These hold only what the system and slxc write. Each service names its own.
_NOT_THE_USERS = (
    *("/etc/group*", "/etc/gshadow*", "/etc/host*", "/etc/passwd*", "/etc/shadow*", "/etc/sub?id*"),
    *("/etc/.pwd.lock", "/etc/ld.so.cache", "/etc/resolv.conf", "/etc/ssl/certs"),
    *("/etc/pki/ca-trust/extracted", "/etc/pki/tls/certs", "/var/spool/mail"),
    *("/etc/sudoers.d/slxc", LAYOUT.libraries, "/var/cache", "/var/log", "/var/lib/sudo"),
    *("*/__pycache__", "/root/.*_history", LAYOUT.configuration, LAYOUT.software),
)
_JOB_FIELDS = (
    "JobID",
    "UserName",
    "Partition",
    "BatchFlag",
    "NodeList",
    "ReqNodes",
    "Account",
    "QOS",
)


def started_nodes(state: ClusterState) -> list[str]:
    return [n for n, each in state.nodes.items() if each != "new" and not n.startswith(BUILDERS)]


def secrets_in(
    cluster: ClusterConnection, state: ClusterState, spec: ClusterSpec
) -> dict[str, bytes]:
    """Every node has them all, so the first that can be read will do."""
    paths = [path for service in services_of(spec) for path in service.secret_paths]
    # The controller first, since it is updated last.
    for name in sorted(started_nodes(state), key=lambda name: name != cluster.controller.name):
        with suppress(SlxcError):
            if found := cluster.any_node(name).read_all(paths):
                return found
    return {}


def former_subnet(cluster: ClusterConnection, state: ClusterState) -> IPv4Network | None:
    """That of nodes whose network is gone."""
    for name in started_nodes(state):
        if words := cluster.any_node(name).read(LAYOUT.neighbours).decode().split():
            return subnets.containing(words[1])
    return None


def observe(
    cluster: ClusterConnection, state: ClusterState, wanted: Wanted, software_on: SoftwareOn
) -> Observed:
    record, names = record_in(state) if state.record else None, started_nodes(state)
    found = in_parallel(lambda name: _node(cluster.any_node(name), state, record, wanted), names)
    nodes = dict(zip(names, found, strict=True))
    if record and record.code is not None:
        nodes = {name: _with_software(name, nodes[name], wanted, software_on) for name in nodes}
    controller = nodes.get(cluster.controller.name)
    anything_differs = any(each.files or each.failure for each in found)
    asked = cluster.answering_controller() if anything_differs else cluster.controller
    in_charge = nodes.get(asked.name)
    can_be_asked = in_charge and in_charge.state == "running" and in_charge.is_connected
    return Observed(
        state.format,
        record,
        nodes,
        unstarted=tuple(n for n in state.nodes if n not in nodes and not n.startswith(BUILDERS)),
        builders=tuple(name for name in state.nodes if name.startswith(BUILDERS)),
        volumes=state.volumes,
        faults=tuple(faults.in_force(state)),
        slurm_conf=slurm_conf_of(cluster.controller, controller.files) if controller else None,
        jobs=_jobs(asked) if anything_differs and can_be_asked else None,
        handed_over=frozenset(state.annotations.get(HANDED_OVER, "").split()),
        earlier_releases=json.loads(state.annotations.get(EARLIER_RELEASES) or "{}"),
    )


def _node(
    node: NodeConnection, state: ClusterState, record: Record | None, wanted: Wanted
) -> ObservedNode:
    name = node.name
    found = ObservedNode(
        state.nodes[name],
        is_connected=name not in state.disconnected,
        engine_host=state.hosts.get(name),
    )
    try:
        if found.state == "running":
            versions, stopped = inspect(node)
        else:
            versions, stopped = _fingerprints_of_stopped(node, wanted), []
        found = replace(found, fingerprints=versions, stopped_daemons=tuple(stopped))
        stays = wanted.keeps(name, versions)
        if stays and not wanted.has_other_files(name, versions):
            return found
        if name.startswith(PACK_PREFIX):
            found = replace(
                found, packed=tuple(node.read(LAYOUT.packed_list).decode().split()[::2])
            )
        # Across hosts, a look at /home would wait for as long as the node that serves it is frozen.
        may_hang = state.spans_hosts and "frozen" in state.nodes.values()
        if found.state == "running" and not may_hang:
            return replace(found, files=_files(node, wanted, record, stays=stays))
        new = wanted.nodes[name].manifest if name in wanted.nodes else {}
        return replace(found, files=_files_of_stopped(node, new))
    except SlxcError as error:
        return replace(found, failure=error.details.strip().rpartition("\n")[2] or error.brief)


def _with_software(
    name: str, node: ObservedNode, wanted: Wanted, software_on: SoftwareOn
) -> ObservedNode:
    versions = node.fingerprints
    if node.failure or node.state != "running" or not wanted.keeps(name, versions):
        return node
    outdated = software_on(name, versions[fingerprints.IMAGE]).outdated_in(versions)
    return replace(node, outdated_software=tuple(part.title for part in outdated))


def _fingerprints_of_stopped(node: NodeConnection, wanted: Wanted) -> dict[str, str]:
    """Each costs a request, so those of the software wait until it runs."""
    names = [*fingerprints.OF_THE_NODE, *(script.fingerprint for script in wanted.scripts)]
    texts = {name: node.read(fingerprints.path_of(name)).decode().strip() for name in names}
    return {name: text for name, text in texts.items() if text}


def _files(
    node: NodeConnection, wanted: Wanted, record: Record | None, *, stays: bool
) -> ObservedFiles:
    spec = wanted.nodes.get(node.name)
    recorded = (
        record.nodes[node.name].known_services if record and node.name in record.nodes else []
    )
    services = [*recorded, *(spec.services if spec else ())]
    by_daemons = [path for service in services for each in service.daemons for path in each.writes]
    # The actions say what becomes of daemons' data.
    data = [*(each for service in services for each in service.data), *(spec.data if spec else ())]
    found = node.call(
        "files.examine",
        wanted=spec.manifest if spec else {},
        volumes=volumes.ALL,
        ignored=None if stays else [*_NOT_THE_USERS, *by_daemons],
        data=[each.path for each in data],
    )
    edited, written = tuple(found["edited"]), tuple(found["written"])
    return ObservedFiles(found["manifest"], found["attempted"], edited, written)


def _files_of_stopped(node: NodeConnection, wanted: Manifest) -> ObservedFiles:
    """Its files can be read one by one, but for those on volumes."""
    old = json.loads(node.read(LAYOUT.manifest) or b"{}")
    attempted = json.loads(node.read(LAYOUT.attempted_manifest) or b"null") or old

    def may_be_edited(path: str) -> bool:
        known = [content_hash(each[path]) for each in (old, attempted, wanted) if path in each]
        # Format 2 has these in its image. The agent moves one aside if it finds it edited.
        is_the_images = is_boot_file(path) and path not in old
        if is_the_images or any(each.startswith(("link:", "folder")) for each in known):
            return False
        if volumes.is_on_volume(path):
            return True
        content = node.read(path)
        return bool(content) and hashlib.sha256(content).hexdigest() not in known

    changing = FileChanges(old, attempted, wanted, ()).paths if wanted else []
    return ObservedFiles(old, attempted, tuple(filter(may_be_edited, changing)), is_certain=False)


def slurm_conf_of(controller: NodeConnection, files: ObservedFiles | None) -> str | None:
    """With those of its included files that slxc gave it."""
    if not files:
        return None
    texts: Mapping[str, bytes] = {slurm_conf.PATH: controller.read(slurm_conf.PATH)}
    patterns = slurm_conf.whole([Entry(*each) for each in texts.items()])[0][1:]
    included = [path for path in files.manifest if any(fnmatchcase(path, p) for p in patterns)]
    texts = {**texts, **{path: controller.read(path) for path in included}}
    return slurm_conf.whole([Entry(*each) for each in texts.items()])[1]


def _jobs(controller: NodeConnection) -> tuple[Job, ...] | None:
    def names(hostlist: str) -> frozenset[str]:
        return frozenset(expand(hostlist) if hostlist else ())

    try:
        rows = controller.call("slurm.queue", fields=_JOB_FIELDS, timeout=DEFAULT_TIMEOUT)
    except SlxcError:
        return None
    return tuple(
        Job(
            id,
            user,
            frozenset(partitions.split(",")),
            batch != "0",
            names(nodes),
            names(required),
            *rest,
        )
        for id, user, partitions, batch, nodes, required, *rest in rows
    )
