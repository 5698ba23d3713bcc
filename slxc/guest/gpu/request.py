"""What a container asks of the driver: NVIDIA_* variables, then nvidia-container-cli's options."""

import os

from slxc.guest.gpu import GpuError, requirements
from slxc.guest.gpu.driver import CONTROL_DEVICE, Driver

CAPABILITIES = ("compute", "compat32", "display", "graphics", "utility", "video")
_COMPUTE_DEVICES = ("/dev/nvidia-uvm", "/dev/nvidia-uvm-tools")


def options_for(variables: dict[str, str], default_capabilities: str) -> list[str]:
    """Those of `nvidia-container-cli configure`."""
    devices = variables["NVIDIA_VISIBLE_DEVICES"]
    options = [] if devices == "none" else [f"--device={devices}"]
    for kind in ("config", "monitor"):
        if value := variables.get(f"NVIDIA_MIG_{kind.upper()}_DEVICES"):
            options.append(f"--mig-{kind}={value}")
    capabilities = variables.get("NVIDIA_DRIVER_CAPABILITIES") or default_capabilities
    for name in capabilities.replace(",", " ").split():
        if name == "all":
            options += [f"--{each}" for each in CAPABILITIES]
            break
        if name not in CAPABILITIES:
            raise GpuError(f"Unknown NVIDIA driver capability: {name}")
        options.append(f"--{name}")
    if not variables.get("NVIDIA_DISABLE_REQUIRE"):
        names = sorted(name for name in variables if name.startswith("NVIDIA_REQUIRE_"))
        options += [f"--require={variables[name]}" for name in names]
    return options


class Grant:
    """What those options give the caller. Raises GpuError if they cannot be met."""

    def __init__(self, options: list[str]) -> None:
        given: dict[str, list[str]] = {"--device": [], "--require": []}
        given |= {"--mig-config": [], "--mig-monitor": []}
        self.capabilities = set()
        for option in options:
            name, equals, value = option.partition("=")
            if equals and name in given:
                given[name].append(value)
            elif option.startswith("--") and option[2:] in CAPABILITIES:
                self.capabilities.add(option[2:])
            else:
                raise GpuError(f"input error: {option} is not supported by slxc's simulation")

        self.driver = driver = Driver()
        self.gpus = driver.select(",".join(given["--device"]))
        # The layout is fixed, so a container that may change it has nothing more to get.
        for name in ("--mig-config", "--mig-monitor"):
            if given[name] and not any(gpu.is_divided for gpu in self.gpus):
                raise GpuError(f"input error: {name}={given[name][0]} is not supported without MIG")
        versions = {"cuda": driver.cuda, "driver": driver.version}
        for facts in [{"arch": gpu.arch, "brand": gpu.brand} for gpu in self.gpus] or [{}]:
            for expression in given["--require"]:
                requirements.check(expression, versions | facts)

    @property
    def devices(self) -> list[str]:
        shared = [CONTROL_DEVICE, *(_COMPUTE_DEVICES if "compute" in self.capabilities else ())]
        own = dict.fromkeys(device for gpu in self.gpus for device in gpu.devices)
        return [*filter(os.path.exists, shared), *own]

    @property
    def files(self) -> list[str]:
        return [path for capability, path in self.driver.files if capability in self.capabilities]
