"""A node's GPU driver, as the host program described it, for what brings it into containers."""

TOOLKIT_MARK = "# The simulated container toolkit of slxc."
"""By this line the NVIDIA hook knows that nvidia-container-cli is ours, and starts no program."""


class GpuError(Exception):
    """In the words of NVIDIA's tools, where they have any."""


def wants_driver(variables: dict[str, str]) -> bool:
    return variables.get("NVIDIA_VISIBLE_DEVICES", "") not in ("", "void")
