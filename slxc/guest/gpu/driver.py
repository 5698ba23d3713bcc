"""The node's GPUs and driver files. templates/boot/gpu-driver.j2 writes what this reads."""

import os

from slxc.guest.gpu import GpuError

DESCRIPTION = "/etc/slxc/gpu-driver"
SETTINGS = "/run/slxc/gpu-settings"
"""Where the simulated driver keeps settings, readings and faults, until the node stops."""
CONTROL_DEVICE = "/dev/nvidiactl"


class Gpu:
    """A whole one, or one of its MIG instances."""

    def __init__(self, fields: list[str], more_devices: tuple[str, ...] = ()) -> None:
        self._fields, self._own_devices = fields, (fields[0], *more_devices)
        self.device, self.uuid, self.name, _, self.arch, self.brand, self.bus_id = fields
        self.is_divided, self.whole = False, self
        self.instances: list[Gpu] = []

    def add_instance(self, uuid: str, *devices: str) -> None:
        self.is_divided = True
        if all(map(may_open, devices)):
            self.instances.append(Gpu([self.device, uuid, *self._fields[2:]], devices))
            self.instances[-1].whole = self

    @property
    def devices(self) -> list[str]:
        of_instances = (device for each in self.instances for device in each.devices[1:])
        return [*self._own_devices, *of_instances]


class Driver:
    def __init__(self) -> None:
        try:
            with open(DESCRIPTION, encoding="utf-8") as file:
                rows = [line.rstrip("\n").split("\t") for line in file]
        except FileNotFoundError:
            raise GpuError("initialization error: nvml error: driver not loaded") from None
        self.version, self.cuda, kind = next(row[1:] for row in rows if row[0] == "driver")
        self.is_simulated = kind == "simulated"
        if _has_fault("driver", "mismatch"):
            raise GpuError("initialization error: nvml error: driver/library version mismatch")
        self.files = [(row[1], row[2]) for row in rows if row[0] in ("file", "library")]
        """Each with the capability that asks for it."""
        installed: list[Gpu] = []
        for row in rows:
            if row[0] == "gpu":
                installed.append(Gpu(row[1:]))
            elif row[0] == "instance":
                installed[-1].add_instance(row[1], *row[3:5])
        self.gpus = [gpu for gpu in installed if may_open(gpu.device)]
        """Only those that the caller may open, so a job's first GPU has the index 0."""

    def find(self, name: str) -> Gpu | None:
        """By index, bus id, GPU:INSTANCE, or a UUID's start that no other has."""
        names: list[tuple[Gpu, tuple[str, ...]]] = []
        for index, gpu in enumerate(self.gpus):
            names.append((gpu, (str(index), gpu.bus_id, gpu.bus_id[4:])))
            names += [(each, (f"{index}:{n}",)) for n, each in enumerate(gpu.instances)]
        is_uuid = name.upper().startswith(("GPU-", "MIG-"))
        found = [
            gpu
            for gpu, own in names
            if name.upper() in own or (is_uuid and gpu.uuid.lower().startswith(name.lower()))
        ]
        return found[0] if len(found) == 1 else None

    def select(self, names: str) -> list[Gpu]:
        """Those that a value of NVIDIA_VISIBLE_DEVICES names."""
        chosen: list[Gpu] = []
        for name in filter(None, names.split(",")):
            if name.lower() == "all":
                chosen = self.gpus
                break
            if not (gpu := self.find(name)):
                raise GpuError(f"device error: {name}: unknown device")
            chosen += [] if gpu in chosen else [gpu]
        if any(_has_fault(gpu.whole.uuid, "lost") for gpu in chosen):
            raise GpuError("detection error: nvml error: gpu is lost")
        return chosen


def may_open(device: str) -> bool:
    """The kernel asks the device cgroup for this too, and no GPU is woken."""
    return os.access(device, os.R_OK | os.W_OK)


def _has_fault(owner: str, kind: str) -> bool:
    return os.path.exists(f"{SETTINGS}/{owner}.fault.{kind}")
