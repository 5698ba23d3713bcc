"""A whole cluster.toml."""

import re
from collections.abc import Mapping
from itertools import cycle
from types import MappingProxyType
from typing import Any, Literal, Self

from pydantic import Field, StrictBool, model_validator

from slxc.spec import hostlist
from slxc.spec.basics import (
    BACKUP,
    CONTROLLER,
    DATABASE,
    DEFAULT_NAME,
    LOGIN,
    REGISTRY,
    least_patience,
)
from slxc.spec.conflicts import refuse_conflicts
from slxc.spec.hosts import LOCAL, SharedPath
from slxc.spec.nodes import Gpus, NodeGroup
from slxc.spec.plugins import SLURM_KEYS, Plugin
from slxc.spec.releases import ANY_RELEASE, DEFAULT_RELEASE, release_named
from slxc.spec.services import Services, SwitchOrTable
from slxc.spec.settings import Setting, Variables
from slxc.spec.site import Controller, File, Host, Mount, Partition, Setups
from slxc.spec.slurm import OwnSlurm, Slurm
from slxc.spec.tables import (
    Cgroup,
    Conflict,
    Enroot,
    Pyxis,
    Ready,
    Registry,
    Table,
)
from slxc.spec.users import User
from slxc.spec.values import ClusterName, DockerImage, Package

_DOCKER_HUB = ("docker.io", "registry-1.docker.io", "index.docker.io")


class ClusterSpec(Table):
    """A whole cluster. `ClusterSpec()` is the default one."""

    format: Literal[1] = Field(default=1, description="The version of this file's format")
    name: ClusterName = Field(
        default=DEFAULT_NAME,
        description="The cluster's name. It may have up to 40 lower-case letters, digits, `-` and "
        "`_`",
    )
    backend: Literal["docker", "lxd"] = Field(
        default="docker",
        description='The kind of engine that runs the nodes. Write `"lxd"` for Incus too',
    )
    internet: StrictBool = Field(
        default=True,
        description="Whether nodes have a route out. `--offline` and `SLXC_OFFLINE=1` also turn "
        "it off",
    )
    base_image: DockerImage | None = Field(
        default=None,
        description="A Docker image of any distribution with glibc, to build the node image on",
    )
    packages: tuple[Package, ...] = Field(
        default=(),
        description="Packages to add to the node image, by the names that its distribution has",
    )
    slurm: Slurm = Field(
        default_factory=Slurm,
        description="This table says which Slurm runs, and with which settings",
    )
    cgroup: Cgroup = Field(
        default_factory=Cgroup, description="This table says how Slurm uses cgroups"
    )
    nodes: tuple[NodeGroup, ...] = Field(
        default_factory=lambda: (NodeGroup(gpus=Gpus(count=2)),),
        description="Each table describes a group of compute nodes that are alike. If you write "
        "none, you get one group with two GPUs in each node",
    )
    pyxis: Pyxis = Field(
        default_factory=Pyxis,
        description="pyxis is the plugin that gives srun its `--container-*` options",
    )
    enroot: Enroot = Field(default_factory=Enroot, description="enroot is the container runtime")
    registry: Registry = Field(
        default_factory=Registry,
        description="This table configures the cluster's own image registry, `registry.test`",
    )
    services: Services = Field(
        default_factory=Services,
        description="This table turns on the services that run besides Slurm",
    )
    ready: Ready = Field(
        default_factory=Ready,
        description="This table configures the first job, which `up` runs before it calls the "
        "cluster ready",
    )
    plugins: tuple[Plugin, ...] = Field(
        default=(),
        description="Each table names one of your own plugins. They load in the order that you "
        "list them",
    )
    files: tuple[File, ...] = Field(
        default=(),
        description="Each table names a file or folder that slxc copies into nodes before any "
        "daemon starts",
    )
    controller: Controller = Field(
        default_factory=Controller, description="This table configures the controller, `ctl`"
    )
    partitions: tuple[Partition, ...] = Field(
        default=(),
        description="Each table describes a partition. Together they replace the stock partition, "
        "`batch`",
    )
    users: tuple[User, ...] = Field(
        default=(),
        description="Each table adds a user to the stock ones, `user1`, `user2` and `user3`. A "
        "table with one of those names replaces that user",
    )
    mounts: tuple[Mount, ...] = Field(
        default=(), description="Each table mounts a folder of the local machine in nodes"
    )
    setup: Setups = Field(
        default=(),
        description="Each table names a script that runs once, before the first job. For a single "
        'script, a path is enough, as in `setup = "x.sh"`',
    )
    env: Variables = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Environment variables for every login, which jobs inherit. Their values are "
        "not expanded",
    )
    host: SwitchOrTable[Host] = Field(
        default=None,
        description="This table shares your user, project and Python with the cluster, for `slxc "
        "env`. To take its defaults, write `host = true`",
    )
    shared_path: SharedPath | None = Field(
        default=None,
        description="A folder that all hosts already share at the same path. slxc keeps `/home` "
        "and `/shared` in it",
    )

    @property
    def compute_nodes(self) -> dict[str, NodeGroup]:
        return {name: group for group in self.nodes for name in group.hostnames}

    @property
    def control_nodes(self) -> tuple[str, ...]:
        """Those that run no jobs."""
        accounting = self.services.accounting
        optional = {
            BACKUP: self.controller.backup,
            DATABASE: accounting and (accounting.own_node or accounting.slurm),
            LOGIN: self.services.login,
        }
        return (CONTROLLER, *filter(optional.get, optional))

    @property
    def hostnames(self) -> tuple[str, ...]:
        return (*self.control_nodes, *self.compute_nodes)

    @property
    def compute_containers(self) -> dict[str, NodeGroup]:
        return {name: group for group in self.nodes for name in group.containers}

    @property
    def containers(self) -> tuple[str, ...]:
        """The nodes that have one of their own, and the packs."""
        return (*self.control_nodes, *self.compute_containers)

    @property
    def packs(self) -> dict[str, tuple[str, ...]]:
        """The containers that several nodes share, with those nodes."""
        packed = (group.containers for group in self.nodes if group.is_packed)
        return {name: nodes for each in packed for name, nodes in each.items()}

    def first_node_in(self, container: str) -> str:
        """It speaks for all, where a table chooses nodes."""
        return self.packs.get(container, [container])[0]

    def per_node(self) -> dict[str, Self]:
        """For each container, this spec with its `slurm` and `base_image` as the cluster's."""
        accounting = self.services.accounting
        of_database = (accounting and accounting.slurm) or self.controller.slurm
        tables = {DATABASE: of_database, LOGIN: None}
        specs = {n: self._with(tables.get(n, self.controller.slurm)) for n in self.control_nodes}
        for group in self.nodes:
            specs |= dict.fromkeys(group.containers, self._with(group.slurm, group.base_image))
        return specs

    def _with(self, own: OwnSlurm | None, base_image: str | None = None) -> Self:
        if not (own or base_image):
            return self
        base_image, slurm = base_image or self.base_image, self.slurm
        if own:
            version = own.version or (ANY_RELEASE if base_image else DEFAULT_RELEASE)
            slurm = slurm.model_copy(update=dict(own) | {"version": version})
        return self.model_copy(update={"slurm": slurm, "base_image": base_image})

    @property
    def releases(self) -> list[str]:
        """Those of Slurm that its nodes run, from the oldest."""
        return sorted({each.slurm.release for each in self.per_node().values()})

    @property
    def wants_packaged_slurm(self) -> bool:
        """Or else a build of SchedMD's release, which is also the way where there is no package."""
        version = self.slurm.packaged_release
        if version == ANY_RELEASE or self.slurm.source:
            return True
        release = release_named(version)
        is_offered = version == release.name and bool(self.base_image or release.packaged_in)
        return is_offered and (release.package_has_pmix or not self.services.mpi)

    @property
    def debian(self) -> str | None:
        """The suite of the node image, unless that is built on a base image."""
        if self.base_image:
            return None
        release = release_named(self.slurm.packaged_release)
        return release.packaged_in if self.wants_packaged_slurm else release.built_on

    @property
    def cloud_nodes(self) -> tuple[str, ...]:
        return tuple(name for group in self.nodes if group.cloud for name in group.hostnames)

    @property
    def name_in_slurm(self) -> str:
        return self.slurm.setting("ClusterName").strip('"').lower() or self.name

    @property
    def joined_cluster(self) -> str | None:
        """The one whose slurmdbd it uses."""
        return self.services.accounting.join if self.services.accounting else None

    @property
    def placement(self) -> dict[str, str]:
        """The host of each container that is not on the controller's."""
        dealt = (zip(group.containers, cycle(group.hosts)) for group in self.nodes)
        return {node: host for group in dealt for node, host in group if host != LOCAL}

    @property
    def nodes_differ(self) -> bool:
        """In their Slurm, base image, files, mounts or scripts, and so in their software."""
        return any(group.slurm or group.base_image for group in self.nodes) or any(
            each.nodes for each in (*self.files, *self.mounts, *self.setup)
        )

    @property
    def has_gpus(self) -> bool:
        return any(group.simulated_gpus or group.host_gpus for group in self.nodes)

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
        count = len(self.compute_nodes)
        # Past that, they are packed and cost less. Slurm warns of a MessageTimeout above 100.
        beyond = max(0, count - hostlist.MAX_CONTAINERS)
        return least_patience() + (count - beyond) // 12 + beyond // 64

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
    def _tables_agree(self) -> Self:
        refuse_conflicts(self)
        return self
