"""A group of like nodes, and its GPUs."""

import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictBool

from slxc.spec import hostlist
from slxc.spec.hosts import LOCAL, Hosts
from slxc.spec.settings import Options, without_keys
from slxc.spec.site import Capabilities
from slxc.spec.tables import Table
from slxc.spec.values import Hostlist, Mebibytes, SlurmName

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


class Gpus(Table):
    """Simulated ones."""

    count: int = Field(default=1, ge=0, le=MAX_GPUS, strict=True)
    model: Annotated[str, AfterValidator(_type), AfterValidator(str.lower)] = "a100"
    memory: Mebibytes = 40 << 10
    type: Annotated[str, AfterValidator(_type)] | None = None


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
    if not re.fullmatch(r"[A-Za-z][\w-]*(:[\w.-]+){0,2}:[0-9]+[KMGTPkmgtp]?", text, re.ASCII):
        raise ValueError(f'{text!r} is not a counted resource. Write one such as "scratch:100G"')
    if text.lower().startswith("gpu:"):
        raise ValueError("cannot hold GPUs. Write `gpus` beside it")
    return text


class NodeGroup(Table):
    names: Hostlist = "cn[1-2]"
    cpus: int = Field(default=4, ge=1, le=4096, strict=True)
    memory: Mebibytes = 2048
    gpus: Annotated[Gpus, BeforeValidator(_count_or_table)] = Field(
        default_factory=lambda: Gpus(count=0)
    )
    host_gpus: tuple[Annotated[int | str, PlainValidator(_host_gpu)], ...] = ()
    gpu_driver: StrictBool = True
    gpu_toolkit: StrictBool = True
    docker: StrictBool = False
    features: tuple[SlurmName, ...] = ()
    gres: tuple[Annotated[str, AfterValidator(_resource)], ...] = ()
    conf: Annotated[Options, without_keys(_OURS)] = Field(
        default_factory=lambda: MappingProxyType({})
    )
    capabilities: Capabilities = ()
    hosts: Hosts = (LOCAL,)
    """Where the nodes run, dealt out in turn: "local", Docker contexts or addresses, or members
    of an LXD cluster."""

    @property
    def hostnames(self) -> tuple[str, ...]:
        return hostlist.expand(self.names)
