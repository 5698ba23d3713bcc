"""A node's GPUs, with their device files and driver."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

SHARED_DEVICES = ("/dev/nvidiactl", "/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")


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
    def gres(self) -> str:
        counts = Counter(gpu.type for gpu in self.gpus)
        return ",".join(f"gpu:{type}:{count}".replace("::", ":") for type, count in counts.items())
