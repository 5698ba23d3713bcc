"""What a simulated GPU reports: fixed readings, and the settings that root has changed."""

import os
import time

from slxc.guest.gpu.driver import SETTINGS, Driver, Gpu

POWER_RANGE = (100, 400)
MAX_GRAPHICS_CLOCK, MEMORY_CLOCK, IDLE_CLOCK = 1410, 1215, 210

_CONSTANTS = {
    "pstate": "P0",
    "fan.speed": "[N/A]",
    "temperature.gpu": "30",
    "utilization.gpu": "0 %",
    "utilization.memory": "0 %",
    "memory.used": "0 MiB",
    "memory.reserved": "0 MiB",
    "temperature.memory": "30",
    "serial": "[N/A]",
    "vbios_version": "[N/A]",
    "power.draw": "50.00 W",
    "power.min_limit": f"{POWER_RANGE[0]:.2f} W",
    "power.max_limit": f"{POWER_RANGE[1]:.2f} W",
    "power.default_limit": f"{POWER_RANGE[1]:.2f} W",
    "clocks.max.graphics": f"{MAX_GRAPHICS_CLOCK} MHz",
    "clocks.max.sm": f"{MAX_GRAPHICS_CLOCK} MHz",
    "clocks.max.memory": f"{MEMORY_CLOCK} MHz",
    "clocks.current.memory": f"{MEMORY_CLOCK} MHz",
    "clocks.applications.memory": f"{MEMORY_CLOCK} MHz",
    "clocks.default_applications.memory": f"{MEMORY_CLOCK} MHz",
    "clocks.default_applications.graphics": "1095 MHz",
    "mig.mode.current": "Disabled",
    "ecc.mode.current": "Enabled",
    "ecc.errors.uncorrected.volatile.total": "0",
    "ecc.errors.uncorrected.aggregate.total": "0",
}
DEFAULTS = {
    "persistence_mode": "Disabled",
    "compute_mode": "Default",
    "power.limit": _CONSTANTS["power.default_limit"],
    "clocks.applications.graphics": _CONSTANTS["clocks.default_applications.graphics"],
    "clocks.current.graphics": f"{IDLE_CLOCK} MHz",
}
_ALIASES = {
    "gpu_name": "name",
    "gpu_uuid": "uuid",
    "gpu_bus_id": "pci.bus_id",
    "clocks.gr": "clocks.current.graphics",
    "clocks.sm": "clocks.current.sm",
    "clocks.mem": "clocks.current.memory",
    "clocks.max.gr": "clocks.max.graphics",
    "clocks.max.mem": "clocks.max.memory",
    "clocks.applications.gr": "clocks.applications.graphics",
    "clocks.applications.mem": "clocks.applications.memory",
    "clocks.default_applications.gr": "clocks.default_applications.graphics",
    "clocks.default_applications.mem": "clocks.default_applications.memory",
}


def full_name(field: str) -> str:
    return _ALIASES.get(field, field)


class Device:
    def __init__(self, driver: Driver, gpu: Gpu, root: str) -> None:
        self.driver, self.gpu, self.index = driver, gpu, driver.gpus.index(gpu)
        self._prefix = f"{root}{SETTINGS}/{gpu.uuid}."

    def fields(self) -> dict[str, str]:
        """By their names in --query-gpu, each with its unit."""
        gpu, settings = self.gpu, {name: self._setting(name) for name in DEFAULTS}
        own = {
            "timestamp": time.strftime("%Y/%m/%d %H:%M:%S.000"),
            "driver_version": self.driver.version,
            "count": str(len(self.driver.gpus)),
            "index": str(self.index),
            "name": gpu.name,
            "uuid": gpu.uuid,
            "pci.bus_id": gpu.bus_id,
            "compute_cap": gpu.arch,
            "memory.total": f"{gpu.memory} MiB",
            "memory.free": f"{gpu.memory} MiB",
            "enforced.power.limit": settings["power.limit"],
            "clocks.current.sm": settings["clocks.current.graphics"],
        }
        return own | settings | _CONSTANTS

    def set(self, name: str, value: str) -> None:
        """A file for each, replaced whole, since the prologs of several jobs run at once."""
        draft = f"{self._prefix}{os.getpid()}"
        with open(draft, "w", encoding="utf-8") as file:
            os.fchmod(file.fileno(), 0o644)
            file.write(value)
        os.rename(draft, self._prefix + name)

    def _setting(self, name: str) -> str:
        try:
            with open(self._prefix + name, encoding="utf-8") as file:
                return file.read()
        except FileNotFoundError:
            return DEFAULTS[name]
