"""A group of like nodes."""

import re
from types import MappingProxyType
from typing import Annotated

from pydantic import (
    AfterValidator,
    Field,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
)

from slxc.spec import hostlist
from slxc.spec.basics import PACK_PREFIX
from slxc.spec.gpus import MAX_GPUS, Gpus, GpusOfNode
from slxc.spec.hosts import LOCAL, Hosts
from slxc.spec.settings import Options, without_keys
from slxc.spec.site import Capabilities
from slxc.spec.slurm import OwnSlurm
from slxc.spec.tables import Table
from slxc.spec.values import DockerImage, Mebibytes, NodeNames, SlurmName

__all__ = ["MAX_GPUS", "Gpus", "NodeGroup"]

_OURS = {
    "nodename": "names",
    "nodeaddr": "names",
    "nodehostname": "names",
    "cpus": "cpus",
    "procs": "cpus",
    "realmemory": "memory",
    "gres": "gpus` or `gres",
    "feature": "features",
    "features": "features",
}


def _host_gpu(value: object) -> int | str:
    if isinstance(value, str) and re.fullmatch(r"GPU-[0-9a-fA-F-]+", value):
        return value
    if type(value) is not int or value < 0:
        raise ValueError(
            f"{value!r} names no GPU. Write an index without quotes or a UUID, "
            "as `nvidia-smi -L` lists them"
        )
    return value


def _resource(text: str) -> str:
    found = re.fullmatch(r"(?ai)[A-Z][\w-]*(?::[\w.-]+){0,2}:([0-9]+)([KMGTP]?)", text)
    if not found:
        raise ValueError(f'{text!r} is not a counted resource. Write one such as "scratch:100G"')
    if float(found[1]) * 1024 ** " KMGTP".index(found[2].upper() or " ") > 16383 << 50:
        raise ValueError(f"{text!r} is too large. Slurm counts in 64 bits, so the limit is 16383P")
    if text.lower().startswith("gpu:"):
        raise ValueError("cannot hold GPUs. Write `gpus` beside it")
    return text


_HostGpu = Annotated[
    int | str,
    PlainValidator(_host_gpu),
    WithJsonSchema({"type": ["integer", "string"], "minimum": 0, "pattern": "^GPU-"}),
]


class NodeGroup(Table):
    names: NodeNames = Field(
        default="cn[1-2]",
        description="The nodes' names, as a hostlist. A cluster has at most 4,096 compute nodes, "
        "in at most 256 containers",
    )
    per_container: int = Field(
        default=1,
        ge=1,
        le=hostlist.MAX_PER_CONTAINER,
        strict=True,
        description="The number of these nodes that share one container. Each has its own slurmd",
    )
    cpus: int = Field(
        default=4,
        ge=1,
        le=4096,
        strict=True,
        description="The number of CPUs that Slurm advertises for each node. It may be more than "
        "the host has",
    )
    memory: Mebibytes = Field(
        default=2048,
        description='The memory that Slurm advertises for each node. Units are binary, so `"2g"`, '
        '`"2GB"` and `"2 GiB"` are the same. A bare number is in MiB',
        json_schema_extra={"default": "2G"},
    )
    gpus: GpusOfNode = Field(
        default_factory=lambda: Gpus(count=0),
        description="The simulated GPUs in each node. Give their number, a table that "
        "describes them, or a list of such tables",
        json_schema_extra={"default": 0},
    )
    host_gpus: tuple[_HostGpu, ...] = Field(
        default=(),
        description="The host's real GPUs that the nodes get, by index or UUID. Use this in place "
        "of `gpus`",
    )
    gpu_driver: StrictBool = Field(
        default=True,
        description="`false` keeps the devices, and leaves out nvidia-smi and the driver's "
        "libraries",
    )
    gpu_toolkit: StrictBool = Field(
        default=True, description="`false` leaves out nvidia-container-cli and Docker's `--gpus`"
    )
    slurm: OwnSlurm | None = Field(
        default=None, description="The Slurm of these nodes, if it is not that of `[slurm]`"
    )
    base_image: DockerImage | None = Field(
        default=None, description="The Docker image to build these nodes' image on"
    )
    docker: StrictBool = Field(
        default=False, description="Whether each of these nodes runs a Docker engine"
    )
    cloud: StrictBool = Field(
        default=False,
        description="Whether Slurm keeps these nodes powered down until a job needs them",
    )
    switch: SlurmName | None = Field(
        default=None,
        description="The network switch that the nodes hang on, or their block if "
        "`TopologyPlugin` is `topology/block`",
    )
    features: tuple[SlurmName, ...] = Field(
        default=(), description="The nodes' features, which a job can ask for with `--constraint`"
    )
    gres: tuple[Annotated[str, AfterValidator(_resource)], ...] = Field(
        default=(), description='Counted resources other than GPUs, such as `"scratch:100G"`'
    )
    conf: Annotated[Options, without_keys(_OURS)] = Field(
        default_factory=lambda: MappingProxyType({}),
        description="Further settings for the group's line in slurm.conf, such as `Weight`",
    )
    capabilities: Capabilities = Field(
        default=(),
        description='Linux capabilities to add to those that every node has, such as `"IPC_LOCK"`',
    )
    hosts: Hosts = Field(
        default=(LOCAL,),
        description="The hosts that run the nodes, which are dealt out to them in turn. Each is "
        '`"local"`, a Docker context or address, or a member of an LXD cluster',
        json_schema_extra={"default": LOCAL},
    )

    @property
    def hostnames(self) -> tuple[str, ...]:
        return hostlist.expand(self.names)

    @property
    def is_packed(self) -> bool:
        return self.per_container > 1

    @property
    def containers(self) -> dict[str, tuple[str, ...]]:
        """Each with its nodes. One that they share is a pack, and is named after the first."""
        names, size, prefix = self.hostnames, self.per_container, PACK_PREFIX * self.is_packed
        return {prefix + names[at]: names[at : at + size] for at in range(0, len(names), size)}

    @property
    def simulated_gpus(self) -> tuple[Gpus, ...]:
        """One for each GPU of a node."""
        kinds = self.gpus if isinstance(self.gpus, tuple) else (self.gpus,)
        return tuple(each for each in kinds for _ in range(each.count))
