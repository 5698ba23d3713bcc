"""Simulated GPUs: device files with no driver behind them, which the kernel confines for real."""

from pathlib import Path
from uuid import NAMESPACE_DNS, uuid5

from slxc.gpus.hardware import SHARED_DEVICES, DriverFile, Gpu, Hardware
from slxc.spec.nodes import Gpus

# Set aside for local use. NVIDIA's own, 195, would open the host's real GPUs.
_MAJOR = 120
_DRIVER_VERSION, _CUDA_VERSION = "570.124.06", "12.8"
_ARCHES = {
    "v100": "7.0",
    "t4": "7.5",
    **dict.fromkeys(("a10", "a40"), "8.6"),
    **dict.fromkeys(("l4", "l40", "l40s"), "8.9"),
    **dict.fromkeys(("h100", "h200", "gh200"), "9.0"),
    "b200": "10.0",
}


def simulated(node: str, wanted: Gpus) -> Hardware:
    gpus = tuple(
        Gpu(
            device=f"/dev/nvidia{index}",
            uuid=f"GPU-{uuid5(NAMESPACE_DNS, f'{index}.{node}.slxc.test')}",
            name=f"Simulated {wanted.model.upper()}",
            type="" if wanted.type is False else wanted.type or wanted.model,
            memory=wanted.memory,
            arch=_ARCHES.get(wanted.model, "8.0"),
            brand="nvidia",
            bus_id=f"00000000:{index + 1:02X}:00.0",
        )
        for index in range(wanted.count)
    )
    devices: dict[str, Path | tuple[int, int]] = {
        **{gpu.device: (_MAJOR, minor) for minor, gpu in enumerate(gpus)},
        **{path: (_MAJOR, 255 - index) for index, path in enumerate(SHARED_DEVICES)},
    }
    files = (DriverFile("utility", "/usr/bin/nvidia-smi"),)
    return Hardware(gpus, devices, _DRIVER_VERSION, _CUDA_VERSION, files, is_simulated=True)
