"""The checks of what `per_container` cannot be combined with."""

from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from slxc.spec import hostlist
from slxc.spec.site import File, Mount
from slxc.spec.tables import Conflict

if TYPE_CHECKING:
    from slxc.spec.model import ClusterSpec

_MULTIPLE_SLURMD = "--enable-multiple-slurmd"
_SLURM_CONF = PurePosixPath("/etc/slurm/slurm.conf")
_OWN_FOLDERS = ("/local", "/tmp", "/run", "/var/run", "/var/log/slurm", "/var/spool/slurmd")
_NEED_A_CONTAINER = {
    "docker": "since they would share one Docker engine",
    "cloud": "since slxc switches the power of whole containers",
}


def refuse_impossible_packs(spec: "ClusterSpec") -> None:
    if spec.packs:
        _groups_fit(spec)
        _slurm_is_built_for_it(spec)
        _daemons_have_files_of_their_own(spec)
        _services_tell_nodes_apart(spec)
        _tables_are_for_whole_packs(spec)
        _slurm_conf_is_slxcs(spec)


def _groups_fit(spec: "ClusterSpec") -> None:
    taken = {name.lower() for name in spec.compute_nodes}
    for index, group in enumerate(spec.nodes):
        for key, reason in _NEED_A_CONTAINER.items():
            if group.is_packed and getattr(group, key):
                message = f"is not for nodes that share a container, {reason}. Remove per_container"
                raise Conflict(message, "nodes", index, key)
        if group.is_packed and "port" in map(str.lower, group.conf):
            message = "cannot hold Port, which `per_container` sets. Remove one of the two"
            raise Conflict(message, "nodes", index, "conf")
        for name in group.containers if group.is_packed else ():
            if name.lower() in taken or len(name) > hostlist.MAX_NAME_LENGTH:
                why = "is a node's name" if name.lower() in taken else "is too long a name"
                message = f"needs a container named {name}, which {why}. Rename the nodes"
                raise Conflict(message, "nodes", index, "names")


def _slurm_is_built_for_it(spec: "ClusterSpec") -> None:
    """Debian's builds and slxc's own are. Each node has to know the ports of the others."""
    index = next(index for index, group in enumerate(spec.nodes) if group.is_packed)
    for name, own in spec.per_node().items():
        if own.slurm.source and _MULTIPLE_SLURMD not in own.slurm.configure:
            message = (
                f"needs the Slurm of {name} to be built for several slurmd on a host. "
                f'Write configure = ["{_MULTIPLE_SLURMD}"] beside its source'
            )
            raise Conflict(message, "nodes", index, "per_container")
        if own.base_image:
            message = (
                f"needs a Slurm that was built with {_MULTIPLE_SLURMD}, which slxc cannot tell "
                f"of the base_image of {name}. Remove one of the two"
            )
            raise Conflict(message, "nodes", index, "per_container")


def _daemons_have_files_of_their_own(spec: "ClusterSpec") -> None:
    for key in ("SlurmdSpoolDir", "SlurmdPidFile"):
        path = spec.slurm.setting(key).strip('"')
        if path and not (_is_own(path) or "%n" in path or "%h" in path):
            message = "would be shared by the nodes of a container. Put %n into the path"
            raise Conflict(message, "slurm", "conf", key)


def _services_tell_nodes_apart(spec: "ClusterSpec") -> None:
    if spec.services.ssh_options.is_everywhere:
        message = (
            "cannot reach one node of a container, since they share its address. "
            "Remove `compute_nodes` and `adopt`, or remove per_container"
        )
        raise Conflict(message, "services", "ssh")
    if not spec.enroot.is_builtin:
        message = (
            "is NVIDIA's, which would mix up the containers of nodes that share a root folder. "
            "Use the built-in one, or remove per_container"
        )
        raise Conflict(message, "enroot")


def _tables_are_for_whole_packs(spec: "ClusterSpec") -> None:
    for key in ("files", "mounts", "setup"):
        for index, table in enumerate(getattr(spec, key)):
            chosen = set(hostlist.expand(table.nodes) if table.nodes else spec.compute_nodes)
            reached = [each for each in spec.packs.values() if not chosen.isdisjoint(each)]
            for nodes in (each for each in reached if not chosen.issuperset(each)):
                message = (
                    f"has only some of {hostlist.fold(nodes)}, which share a container. "
                    "Name them all, or give some a [[nodes]] of their own"
                )
                raise Conflict(message, key, index, "nodes")
            if reached and key != "setup" and (hidden := _hidden_by(table, key)):
                message = (
                    f"has {hidden}, in a folder that each node of a container has for itself. "
                    "Choose another, or leave those nodes out with `nodes`"
                )
                raise Conflict(message, key, index, "target")


def _slurm_conf_is_slxcs(spec: "ClusterSpec") -> None:
    for index, file in enumerate(spec.files):
        is_above = _SLURM_CONF.is_relative_to(file.destination)
        if is_above and (file.source / _SLURM_CONF.relative_to(file.destination)).is_file():
            message = (
                "replaces slurm.conf, which has the ports of nodes that share a container. "
                "Write its settings under [slurm.conf], or use `slxc init --from --full-size`"
            )
            raise Conflict(message, "files", index, "target")


def _hidden_by(table: File | Mount, key: str) -> str | None:
    target = table.destination
    if key == "mounts" and target.startswith(("/local/", "/tmp/")):  # it is mounted in each
        return None
    below = (each for each in map(PurePosixPath, _OWN_FOLDERS) if each.is_relative_to(target))
    filled = (str(each) for each in below if (table.source / each.relative_to(target)).exists())
    return target if _is_own(target) else next(filled, None)


def _is_own(path: str) -> bool:
    return any(f"{path}/".startswith(f"{folder}/") for folder in _OWN_FOLDERS)
