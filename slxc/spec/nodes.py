"""A group of like nodes, and its GPUs."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    StrictBool,
    WithJsonSchema,
)

from slxc.spec import hostlist
from slxc.spec.hosts import LOCAL, Hosts
from slxc.spec.settings import Options, without_keys
from slxc.spec.short_forms import short_form
from slxc.spec.site import Capabilities
from slxc.spec.slurm import OwnSlurm
from slxc.spec.tables import Table
from slxc.spec.values import DockerImage, Mebibytes, NodeNames, SlurmName

MAX_GPUS = 32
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


def _type(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,31}", text):
        raise ValueError(f'{text!r} cannot be a type in Slurm. Write one short word: "h100"')
    if re.fullmatch(r"[0-9]+[kmgtp]?", text.lower()):
        raise ValueError(f'Slurm would read {text!r} as a count. Start it with a letter: "rtx4090"')
    return text


def _type_or_false(value: object) -> str | Literal[False] | None:
    if value is None or value is False:
        return value
    if not isinstance(value, str):
        raise ValueError('must be a word in quotes, such as "H100", or false for no type')
    return _type(value)


class Gpus(Table):
    """Simulated ones."""

    count: int = Field(
        default=1,
        ge=0,
        le=MAX_GPUS,
        strict=True,
        description="The number of GPUs in each node, up to 32",
    )
    model: Annotated[str, AfterValidator(_type), AfterValidator(str.lower)] = Field(
        default="a100",
        description="The GPUs' model, which is also their type in Slurm unless you give `type`",
    )
    memory: Mebibytes = Field(
        default=40 << 10,
        description="The memory that nvidia-smi reports for each GPU",
        json_schema_extra={"default": "40G"},
    )
    type: Annotated[
        str | Literal[False] | None,
        PlainValidator(_type_or_false),
        WithJsonSchema({"anyOf": [{"type": "string"}, {"const": False}]}),
    ] = Field(
        default=None,
        description="The GPUs' type in Slurm, where letter case counts. By default it is the "
        "model in lower case. With `false` they have no type",
    )


def _count_or_table(value: object) -> object:
    if isinstance(value, Mapping | Gpus):
        return value
    if type(value) is not int or not 0 <= value <= MAX_GPUS:
        raise ValueError(
            f"must be a number up to {MAX_GPUS} without quotes, or a table such as "
            '{ count = 2, model = "h100" }. Real ones go in host_gpus'
        )
    return {"count": value}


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


_CountOrGpus = Annotated[
    Gpus,
    BeforeValidator(_count_or_table),
    short_form({"type": "integer", "minimum": 0, "maximum": MAX_GPUS}),
]
_HostGpu = Annotated[
    int | str,
    PlainValidator(_host_gpu),
    WithJsonSchema({"type": ["integer", "string"], "minimum": 0, "pattern": "^GPU-"}),
]


class NodeGroup(Table):
    names: NodeNames = Field(
        default="cn[1-2]",
        description="The nodes' names, as a hostlist. A cluster has at most 256 compute nodes",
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
    gpus: _CountOrGpus = Field(
        default_factory=lambda: Gpus(count=0),
        description="The simulated GPUs in each node. Give their number, or a table that "
        "describes them",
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
