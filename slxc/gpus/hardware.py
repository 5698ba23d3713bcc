"""A node's GPUs, with their device files and driver."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

SHARED_DEVICES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")


class Facts(NamedTuple):
    """Of a simulated GPU, in the order in which the driver reads them."""

    multiprocessors: int
    pci_id: int
    links: int
    slices: int
    """For MIG. 0 if it has none."""
    socket: int
    first_cpu: int
    last_cpu: int


class Instance(NamedTuple):
    """A MIG instance. The driver reads all but the last, in this order."""

    uuid: str
    profile: str
    device: str
    compute_device: str
    id: int
    profile_id: int
    start: int
    size: int
    slices: int
    memory: int
    multiprocessors: int
    type: str


class Resource(NamedTuple):
    """What Slurm hands out."""

    type: str
    devices: tuple[str, ...]


@dataclass(frozen=True)
class Gpu:
    device: str
    uuid: str
    name: str
    type: str
    """As Slurm knows it. Empty if it has none."""
    memory: int
    """In MiB."""
    arch: str
    """Its compute capability."""
    brand: str
    bus_id: str
    facts: Facts | None = None
    instances: tuple[Instance, ...] = ()

    @property
    def resources(self) -> list[Resource]:
        divided = [
            Resource(each.type, (self.device, each.device, each.compute_device))
            for each in self.instances
        ]
        return divided or [Resource(self.type, (self.device,))]


@dataclass(frozen=True)
class DriverFile:
    capability: str
    """The one of NVIDIA_DRIVER_CAPABILITIES by which a container asks for it."""
    path: str
    source: Path | None = None
    """On the host. The simulated driver's have none."""


@dataclass(frozen=True)
class Hardware:
    gpus: tuple[Gpu, ...]
    devices: dict[str, Path | tuple[int, int]]
    """Each device file, with the host's or else its major and minor numbers."""
    driver_version: str
    cuda_version: str
    files: tuple[DriverFile, ...]
    is_simulated: bool

    @property
    def resources(self) -> list[Resource]:
        return [each for gpu in self.gpus for each in gpu.resources]

    @property
    def gres(self) -> str:
        counts = Counter(each.type for each in self.resources)
        return ",".join(f"gpu:{type}:{count}".replace("::", ":") for type, count in counts.items())
