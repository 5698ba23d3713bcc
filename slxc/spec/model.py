"""A whole cluster.toml, and the checks that span its tables."""

import re
from collections.abc import Mapping
from itertools import cycle
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from slxc.spec import hostlist
from slxc.spec.basics import CONTROLLER, DEFAULT_NAME, REGISTRY
from slxc.spec.hosts import LOCAL, SharedPath, is_address
from slxc.spec.nodes import Gpus, NodeGroup
from slxc.spec.plugins import SLURM_KEYS, Plugin
from slxc.spec.services import Services, switch_or_table
from slxc.spec.settings import Setting, Variables
from slxc.spec.site import Controller, File, Host, Mount, Partition, Setups
from slxc.spec.tables import (
    Cgroup,
    Conflict,
    Enroot,
    Pyxis,
    Ready,
    Registry,
    Slurm,
    Table,
)
from slxc.spec.users import STOCK_USERS, User
from slxc.spec.values import ANY_RELEASE, SLURM_RELEASES, ClusterName, DockerImage, Package

_DOCKER_HUB = ("docker.io", "registry-1.docker.io", "index.docker.io")
_DISTINCT = (("partitions", "name"), ("partitions", "default"), ("users", "name"), ("users", "uid"))


class ClusterSpec(Table):
    """A whole cluster. `ClusterSpec()` is the default one."""

    format: Literal[1] = 1
    name: ClusterName = DEFAULT_NAME
    backend: Literal["docker", "lxd"] = "docker"
    internet: StrictBool = True
    base_image: DockerImage | None = None
    packages: tuple[Package, ...] = ()
    slurm: Slurm = Field(default_factory=Slurm)
    cgroup: Cgroup = Field(default_factory=Cgroup)
    nodes: tuple[NodeGroup, ...] = Field(default_factory=lambda: (NodeGroup(gpus=Gpus(count=2)),))
    pyxis: Pyxis = Field(default_factory=Pyxis)
    enroot: Enroot = Field(default_factory=Enroot)
    registry: Registry = Field(default_factory=Registry)
    services: Services = Field(default_factory=Services)
    ready: Ready = Field(default_factory=Ready)
    plugins: tuple[Plugin, ...] = ()
    files: tuple[File, ...] = ()
    controller: Controller = Field(default_factory=Controller)
    partitions: tuple[Partition, ...] = ()
    users: tuple[User, ...] = ()
    mounts: tuple[Mount, ...] = ()
    setup: Setups = ()
    env: Variables = Field(default_factory=lambda: MappingProxyType({}))
    host: Annotated[Host | None, BeforeValidator(switch_or_table)] = None
    shared_path: SharedPath | None = None
    """A folder that all hosts already share at this path. It then holds /home and /shared."""

    @property
    def compute_nodes(self) -> dict[str, NodeGroup]:
        return {name: group for group in self.nodes for name in group.hostnames}

    @property
    def hostnames(self) -> tuple[str, ...]:
        return (CONTROLLER, *self.compute_nodes)

    @property
    def placement(self) -> dict[str, str]:
        """The host of each node that is not on the controller's."""
        dealt = (zip(group.hostnames, cycle(group.hosts)) for group in self.nodes)
        return {node: host for group in dealt for node, host in group if host != LOCAL}

    @property
    def nodes_differ(self) -> bool:
        """In files, mounts or scripts. Nothing else gives a new cluster's nodes other software."""
        return any(each.nodes for each in (*self.files, *self.mounts, *self.setup))

    @property
    def has_gpus(self) -> bool:
        return any(group.gpus.count or group.host_gpus for group in self.nodes)

    @property
    def has_docker(self) -> bool:
        return any(group.docker for group in self.nodes)

    @property
    def registry_names(self) -> tuple[str, ...]:
        aliases = self.registry.aliases
        if aliases is None:
            aliases = () if self.internet else _DOCKER_HUB
        expanded = (
            name for each in aliases for name in (_DOCKER_HUB if each in _DOCKER_HUB else [each])
        )
        return tuple(dict.fromkeys([REGISTRY, *expanded]))

    @property
    def default_memory_per_cpu(self) -> int:
        """Low enough that a job with no --mem can have every CPU of any node."""
        return max(1, min(group.memory // group.cpus for group in self.nodes))

    @property
    def patience(self) -> int:
        """Slurm's time-outs in seconds: short for faults, and longer as nodes share the cores."""
        return 5 + len(self.compute_nodes) // 8

    @property
    def slurm_settings(self) -> dict[str, Setting]:
        """[slurm] conf, with the plugins of [[plugins]] after those that it lists itself."""
        settings = dict(self.slurm.conf)
        for kind, key in SLURM_KEYS.items():
            if ours := [plugin.name for plugin in self.plugins if plugin.type == kind]:
                given = [
                    settings.pop(each) for each in list(settings) if each.lower() == key.lower()
                ]
                listed = re.findall(r"[\w/-]+", " ".join(str(each) for each in given if each))
                names = (each.removeprefix(f"{kind}/") for each in listed + ours)
                settings[key] = ",".join(dict.fromkeys(names))
        return settings

    @model_validator(mode="before")
    @classmethod
    def _base_image_brings_its_slurm(cls, table: Any) -> Any:
        if isinstance(table, Mapping) and table.get("base_image"):
            slurm = table.get("slurm", {})
            if isinstance(slurm, Mapping):
                return {**table, "slurm": {"version": ANY_RELEASE, **slurm}}
        return table

    @model_validator(mode="before")
    @classmethod
    def _is_within_the_limit(cls, table: Any) -> Any:
        """Before any hostlist is expanded."""
        groups, total = table.get("nodes") if isinstance(table, Mapping) else None, 0
        for index, group in enumerate(groups if isinstance(groups, list | tuple) else ()):
            names = group.get("names") if isinstance(group, Mapping) else getattr(group, "names", 0)
            count = hostlist.count(names) if isinstance(names, str) else 2
            if (total := total + count) > hostlist.MAX_NODES:
                message = f"brings the cluster to {total} nodes, and the limit is "
                message += str(hostlist.MAX_NODES)
                raise Conflict(message, "nodes", index, "names")
        return table

    @model_validator(mode="after")
    def _debian_has_the_release(self) -> Self:
        if not self.base_image and self.slurm.packaged_release not in SLURM_RELEASES:
            message = (
                f"Debian has no Slurm {self.slurm.version}. "
                f"Choose from {', '.join(SLURM_RELEASES)}, or name a base_image that has it"
            )
            raise Conflict(message, "slurm", "version")
        return self

    @model_validator(mode="after")
    def _nodes_are_distinct(self) -> Self:
        if not self.nodes:
            raise Conflict("is empty. Add a group, or remove the key for the default", "nodes")
        taken = {CONTROLLER, "localhost"}
        for index, group in enumerate(self.nodes):
            for name in group.hostnames:
                if name.lower() in taken:
                    raise Conflict(f"{name} is taken. Choose another name", "nodes", index, "names")
                taken.add(name.lower())
        return self

    @model_validator(mode="after")
    def _gpus_are_of_one_kind(self) -> Self:
        for index, group in enumerate(self.nodes):
            if group.gpus.count and group.host_gpus:
                message = "cannot stand beside gpus. Remove one, or give each a group of nodes"
                raise Conflict(message, "nodes", index, "host_gpus")
        return self

    @model_validator(mode="after")
    def _other_hosts_need_nothing_of_this_one(self) -> Self:
        for index, group in enumerate(self.nodes):
            if set(group.hosts) == {LOCAL}:
                continue
            if group.host_gpus:
                message = "are this machine's, and the group has other hosts. Remove one of the two"
                raise Conflict(message, "nodes", index, "host_gpus")
            if self.host:
                message = "cannot stand beside `host`, which shares this machine's files. Keep one"
                raise Conflict(message, "nodes", index, "hosts")
            if self.backend == "lxd" and any(map(is_address, group.hosts)):
                message = "holds a Docker address. On LXD, name members of `lxc cluster list`"
                raise Conflict(message, "nodes", index, "hosts")
        return self

    @model_validator(mode="after")
    def _htcondor_has_nodes_and_a_package(self) -> Self:
        if self.services.htcondor and not self.has_docker:
            message = "runs on nodes that have Docker. Add docker = true to a group of [[nodes]]"
            raise Conflict(message, "services", "htcondor")
        if (
            self.services.htcondor
            and not self.base_image
            and self.slurm.packaged_release == "22.05"
        ):
            message = "is not in the Debian that has Slurm 22.05. Choose another [slurm] version"
            raise Conflict(message, "services", "htcondor")
        return self

    @model_validator(mode="after")
    def _aliases_are_not_nodes(self) -> Self:
        for name in {*self.hostnames, "localhost"}.intersection(self.registry_names):
            raise Conflict(f"{name} is a node. Choose another name", "registry", "aliases")
        return self

    @model_validator(mode="after")
    def _nodes_are_known(self) -> Self:
        for key in ("files", "mounts", "setup", "partitions"):
            known = set(self.compute_nodes if key == "partitions" else self.hostnames)
            for index, table in enumerate(getattr(self, key)):
                if table.nodes and (unknown := set(hostlist.expand(table.nodes)) - known):
                    message = (
                        f"the cluster has no {hostlist.fold(unknown)} for that. "
                        f"Choose from {hostlist.fold(known)}"
                    )
                    raise Conflict(message, key, index, "nodes")
        return self

    @model_validator(mode="after")
    def _each_is_said_once(self) -> Self:
        if self.partitions and "partitionname" in map(str.lower, self.slurm.conf):
            raise Conflict(
                "cannot stand beside PartitionName in slurm.conf. Keep one", "partitions"
            )
        for key, field in _DISTINCT:
            values = [getattr(table, field) for table in getattr(self, key)]
            for index, value in enumerate(values):
                if value and value in values[:index]:
                    message = f"is the same in an earlier [[{key}]]. Change one"
                    raise Conflict(message, key, index, field)
        return self

    @model_validator(mode="after")
    def _mounts_have_places_of_their_own(self) -> Self:
        for node in self.hostnames:
            taken = set()
            for index, mount in enumerate(self.mounts):
                if mount.goes_to(node):
                    if mount.destination in taken:
                        message = f"an earlier mount is at {mount.destination} too. Remove one"
                        raise Conflict(message, "mounts", index)
                    taken.add(mount.destination)
        return self

    @model_validator(mode="after")
    def _users_are_known(self) -> Self:
        known = {"root", *STOCK_USERS, *(user.name for user in self.users)}
        accounts = self.services.accounting.accounts if self.services.accounting else ()
        uses: list[tuple[str, tuple[str | int, ...]]] = [
            (name, ("services", "accounting", "accounts", index, "users"))
            for index, account in enumerate(accounts)
            for name in account.users or ()
        ]
        uses += [(each.user, ("setup", index, "user")) for index, each in enumerate(self.setup)]
        for name, key in uses:
            if name not in known:
                raise Conflict(f"there is no user {name}. Add one under [[users]]", *key)
        if self.services.accounting and self.ready.enabled:
            everyone = self.services.accounting.all_accounts(["user1"])
            if not any("user1" in (each.users or ()) for each in everyone):
                message = "user1 runs the first job, and is in no account. Add user1 to one"
                raise Conflict(message, "services", "accounting", "accounts")
        return self

    @model_validator(mode="after")
    def _plugins_are_distinct(self) -> Self:
        taken = {("spank", "pyxis")} if self.pyxis.source != "none" else set()
        for index, plugin in enumerate(self.plugins):
            if (plugin.type, plugin.name) in taken:
                message = f"another plugin is named {plugin.name}. Rename the file"
                if plugin.language == "Lua":
                    message = f"is a second {plugin.type} script, and Slurm runs one. Merge them"
                elif plugin.name == "pyxis":
                    message += ', or set source = "none" under [pyxis]'
                raise Conflict(message, "plugins", index, "source")
            taken.add((plugin.type, plugin.name))
        return self
