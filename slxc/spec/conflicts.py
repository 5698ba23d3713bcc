"""The checks that span the tables of a cluster.toml."""

from typing import TYPE_CHECKING

from slxc.spec import hostlist
from slxc.spec.control_plane import refuse_impossible_control_plane
from slxc.spec.hosts import LOCAL, is_address
from slxc.spec.pack_conflicts import refuse_impossible_packs
from slxc.spec.release_conflicts import refuse_impossible_releases
from slxc.spec.tables import Conflict
from slxc.spec.users import STOCK_USERS

if TYPE_CHECKING:
    from slxc.spec.model import ClusterSpec

_DISTINCT = (("partitions", "name"), ("partitions", "default"), ("users", "name"), ("users", "uid"))


def refuse_conflicts(spec: "ClusterSpec") -> None:
    if spec.services.accounting:
        spec.services.accounting.refuse_unknown_and_repeated_names()
    _nodes_are_distinct(spec)
    _containers_are_within_the_limit(spec)
    refuse_impossible_releases(spec)
    _gpus_are_of_one_kind(spec)
    _other_hosts_need_nothing_of_this_one(spec)
    _htcondor_has_nodes(spec)
    _aliases_are_not_nodes(spec)
    _nodes_are_known(spec)
    _each_is_said_once(spec)
    _mounts_have_places_of_their_own(spec)
    _users_are_known(spec)
    _plugins_are_distinct(spec)
    refuse_impossible_control_plane(spec)
    refuse_impossible_packs(spec)


def _nodes_are_distinct(spec: "ClusterSpec") -> None:
    if not spec.nodes:
        raise Conflict("is empty. Add a group, or remove the key for the default", "nodes")
    taken = {*spec.control_nodes, "localhost"}
    for index, group in enumerate(spec.nodes):
        for name in group.hostnames:
            if name.lower() in taken:
                raise Conflict(f"{name} is taken. Choose another name", "nodes", index, "names")
            taken.add(name.lower())


def _containers_are_within_the_limit(spec: "ClusterSpec") -> None:
    total = 0
    for index, group in enumerate(spec.nodes):
        if (total := total + len(group.containers)) > hostlist.MAX_CONTAINERS:
            message = (
                f"brings the cluster to {total} containers, and the limit is "
                f"{hostlist.MAX_CONTAINERS}. Let nodes share one, as with per_container = 250"
            )
            raise Conflict(message, "nodes", index, "names")


def _gpus_are_of_one_kind(spec: "ClusterSpec") -> None:
    for index, group in enumerate(spec.nodes):
        if group.simulated_gpus and group.host_gpus:
            message = "cannot stand beside gpus. Remove one, or give each a group of nodes"
            raise Conflict(message, "nodes", index, "host_gpus")


def _other_hosts_need_nothing_of_this_one(spec: "ClusterSpec") -> None:
    for index, group in enumerate(spec.nodes):
        if set(group.hosts) == {LOCAL}:
            continue
        if group.host_gpus:
            message = "are this machine's, and the group has other hosts. Remove one of the two"
            raise Conflict(message, "nodes", index, "host_gpus")
        if spec.host:
            message = "cannot stand beside `host`, which shares this machine's files. Keep one"
            raise Conflict(message, "nodes", index, "hosts")
        if spec.backend == "lxd" and any(map(is_address, group.hosts)):
            message = "holds a Docker address. On LXD, name members of `lxc cluster list`"
            raise Conflict(message, "nodes", index, "hosts")


def _htcondor_has_nodes(spec: "ClusterSpec") -> None:
    if spec.services.htcondor and not spec.has_docker:
        message = "runs on nodes that have Docker. Add docker = true to a group of [[nodes]]"
        raise Conflict(message, "services", "htcondor")


def _aliases_are_not_nodes(spec: "ClusterSpec") -> None:
    for name in {*spec.hostnames, *spec.packs, "localhost"}.intersection(spec.registry_names):
        raise Conflict(f"{name} is a node. Choose another name", "registry", "aliases")


def _nodes_are_known(spec: "ClusterSpec") -> None:
    for key in ("files", "mounts", "setup", "partitions"):
        known = set(spec.compute_nodes if key == "partitions" else spec.hostnames)
        for index, table in enumerate(getattr(spec, key)):
            if table.nodes and (unknown := set(hostlist.expand(table.nodes)) - known):
                message = (
                    f"the cluster has no {hostlist.fold(unknown)} for that. "
                    f"Choose from {hostlist.fold(known)}"
                )
                raise Conflict(message, key, index, "nodes")


def _each_is_said_once(spec: "ClusterSpec") -> None:
    if spec.partitions and "partitionname" in map(str.lower, spec.slurm.conf):
        raise Conflict("cannot stand beside PartitionName in slurm.conf. Keep one", "partitions")
    for key, field in _DISTINCT:
        values = [getattr(table, field) for table in getattr(spec, key)]
        for index, value in enumerate(values):
            if value and value in values[:index]:
                message = f"is the same in an earlier [[{key}]]. Change one"
                raise Conflict(message, key, index, field)


def _mounts_have_places_of_their_own(spec: "ClusterSpec") -> None:
    for node in map(spec.first_node_in, spec.containers if spec.mounts else ()):
        taken = set()
        for index, mount in enumerate(spec.mounts):
            if mount.goes_to(node):
                if mount.destination in taken:
                    message = f"an earlier mount is at {mount.destination} too. Remove one"
                    raise Conflict(message, "mounts", index)
                taken.add(mount.destination)


def _users_are_known(spec: "ClusterSpec") -> None:
    known = {"root", *STOCK_USERS, *(user.name for user in spec.users)}
    accounts = spec.services.accounting.accounts if spec.services.accounting else ()
    known.update(spec.services.accounting.dumped.users if spec.services.accounting else ())
    uses: list[tuple[str, tuple[str | int, ...]]] = [
        (name, ("services", "accounting", "accounts", index, "users"))
        for index, account in enumerate(accounts)
        for name in account.users or ()
    ]
    uses += [(each.user, ("setup", index, "user")) for index, each in enumerate(spec.setup)]
    for name, key in uses:
        if name not in known:
            raise Conflict(f"there is no user {name}. Add one under [[users]]", *key)
    if spec.services.accounting and spec.ready.enabled:
        everyone = spec.services.accounting.all_accounts(["user1"])
        if not any("user1" in (each.users or ()) for each in everyone):
            message = "user1 runs the first job, and is in no account. Add user1 to one"
            raise Conflict(message, "services", "accounting", "accounts")


def _plugins_are_distinct(spec: "ClusterSpec") -> None:
    taken = {("spank", "pyxis")} if spec.pyxis.source != "none" else set()
    for index, plugin in enumerate(spec.plugins):
        if (plugin.type, plugin.name) in taken:
            message = f"another plugin is named {plugin.name}. Rename the file"
            if plugin.language == "Lua":
                message = f"is a second {plugin.type} script, and Slurm runs one. Merge them"
            elif plugin.name == "pyxis":
                message += ', or set source = "none" under [pyxis]'
            raise Conflict(message, "plugins", index, "source")
        taken.add((plugin.type, plugin.name))
