"""The node's GPUs and driver files. templates/boot/gpu-driver.j2 writes what this reads."""

import os

from slxc.guest.gpu import GpuError

DESCRIPTION = "/etc/slxc/gpu-driver"
SETTINGS = "/run/slxc/gpu-settings"
"""Where the simulated driver keeps power limits and clocks, until the node stops."""
CONTROL_DEVICE = "/dev/nvidiactl"


class Gpu:
    def __init__(self, fields: list[str]) -> None:
        self.device, self.uuid, self.name, memory, self.arch, self.brand, self.bus_id = fields
        self.memory = int(memory)


class Driver:
    def __init__(self, root: str = "") -> None:
        try:
            with open(root + DESCRIPTION, encoding="utf-8") as file:
                rows = [line.rstrip("\n").split("\t") for line in file]
        except FileNotFoundError:
            raise GpuError("initialization error: nvml error: driver not loaded") from None
        self.version, self.cuda, kind = next(row[1:] for row in rows if row[0] == "driver")
        self.is_simulated = kind == "simulated"
        self.files = [(row[1], row[2]) for row in rows if row[0] == "file"]
        """Each with the capability that asks for it."""
        installed = (Gpu(row[1:]) for row in rows if row[0] == "gpu")
        self.gpus = [gpu for gpu in installed if may_open(gpu.device)]
        """Only those that the caller may open, so a job's first GPU has the index 0."""

    def find(self, name: str) -> Gpu | None:
        """By index, bus id, or a UUID's start that no other has."""
        found = [
            gpu
            for index, gpu in enumerate(self.gpus)
            if name.upper() in (str(index), gpu.bus_id, gpu.bus_id[4:])
            or (name.upper().startswith("GPU-") and gpu.uuid.lower().startswith(name.lower()))
        ]
        return found[0] if len(found) == 1 else None

    def select(self, names: str) -> list[Gpu]:
        """Those that a value of NVIDIA_VISIBLE_DEVICES names."""
        chosen: list[Gpu] = []
        for name in filter(None, names.split(",")):
            if name.lower() == "all":
                return self.gpus
            if not (gpu := self.find(name)):
                raise GpuError(f"device error: {name}: unknown device")
            chosen += [] if gpu in chosen else [gpu]
        return chosen


def may_open(device: str) -> bool:
    """The kernel asks the device cgroup for this too, and no GPU is woken."""
    return os.access(device, os.R_OK | os.W_OK)
