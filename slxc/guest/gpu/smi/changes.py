"""The calls by which prologs set a GPU's power, clocks and modes."""

from slxc.guest.gpu.smi.device import (
    DEFAULTS,
    IDLE_CLOCK,
    MAX_GRAPHICS_CLOCK,
    MEMORY_CLOCK,
    POWER_RANGE,
    Device,
)
from slxc.guest.gpu.smi.syntax import NOT_PERMITTED, Refusal

# Each mode has its number too.
_MODES = {
    "persistence-mode": {"0": "Disabled", "1": "Enabled"},
    "compute-mode": {"0": "Default", "2": "Prohibited", "3": "Exclusive_Process"},
    "applications-clocks-permission": {"0": "Unrestricted", "1": "Restricted"},
}
_APPLICATIONS_CLOCK, _CURRENT_CLOCK = "clocks.applications.graphics", "clocks.current.graphics"
_RESETS = {"reset-applications-clocks": _APPLICATIONS_CLOCK, "reset-gpu-clocks": _CURRENT_CLOCK}


def apply(option: str, text: str, devices: list[Device]) -> None:
    name, value = _setting(option, text)
    for device in devices:
        try:
            device.set(name, value)
        except OSError:
            raise Refusal(
                f"Failed to set {name} for GPU {device.gpu.bus_id}: Insufficient Permissions\n"
                "Terminating early due to previous errors.",
                NOT_PERMITTED,
            ) from None
        print(f"{name} set to {value} for simulated GPU {device.gpu.bus_id}.")
    print("All done.")


def _setting(option: str, text: str) -> tuple[str, str]:
    if option in _RESETS:
        return _RESETS[option], DEFAULTS[_RESETS[option]]
    if option in _MODES:
        for number, mode in _MODES[option].items():
            if text.lower() in (number, mode.lower()):
                return option.replace("-", "_"), mode
        raise Refusal(f"Invalid value for --{option}. Give {', '.join(_MODES[option].values())}.")
    if option == "power-limit":
        return "power.limit", f"{_within(text, *POWER_RANGE, 'W'):.2f} W"

    first, comma, second = text.partition(",")
    graphics_range = (IDLE_CLOCK, MAX_GRAPHICS_CLOCK, "MHz")
    if option == "applications-clocks":
        _within(first, MEMORY_CLOCK, MEMORY_CLOCK, "MHz")
        return _APPLICATIONS_CLOCK, f"{_within(second, *graphics_range):.0f} MHz"
    lowest = _within(first, *graphics_range)
    _within(second if comma else first, lowest, MAX_GRAPHICS_CLOCK, "MHz")
    return _CURRENT_CLOCK, f"{lowest:.0f} MHz"


def _within(text: str, least: float, most: float, unit: str) -> float:
    if not (text.strip().replace(".", "", 1).isdecimal() and least <= float(text) <= most):
        raise Refusal(
            f'"{text}" is not valid for this simulated GPU. '
            f"It should be between {least:.0f} {unit} and {most:.0f} {unit}."
        )
    return float(text)
