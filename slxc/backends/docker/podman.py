"""Podman serves Docker's API too. This is where its answers differ."""

import re
from functools import lru_cache
from typing import Any

from docker import APIClient

UNMASK = "unmask=/sys/firmware:/sys/fs/selinux:/sys/dev*/*:/sys/devices/*/*:/sys/devices/*/*/*/*"
"""In place of an empty MaskedPaths, which it ignores."""
VOLUME_MADE_MEANWHILE = "volume already exists"
"""Its answer to the loser of a race, to whom Docker gives the volume."""
UNKNOWN_ADDRESS = "unknown"
"""It lists no address for a container that does not run."""
_ADDED_TO_TAGS = re.compile(r"^(localhost|docker\.io/library)/")


@lru_cache
def serves(api: APIClient) -> bool:
    return "Libpod-API-Version" in api.get(f"{api.base_url}/_ping", timeout=api.timeout).headers


def tag_as_given(tag: str) -> str:
    return _ADDED_TO_TAGS.sub("", tag)


def completed(listed: dict[str, Any]) -> dict[str, Any]:
    """Its list of containers lacks their network mode, and who chose their addresses."""
    if "HostConfig" not in listed:
        networks = listed["NetworkSettings"]["Networks"] = (
            listed["NetworkSettings"]["Networks"] or {}
        )
        listed["HostConfig"] = {"NetworkMode": "none" if "none" in networks else "bridge"}
        for endpoint in networks.values():
            endpoint["IPAMConfig"] = {"IPv4Address": endpoint["IPAddress"] or UNKNOWN_ADDRESS}
    return listed


def limits_on_cgroup_v2(api: APIClient, info: dict[str, Any]) -> dict[str, bool]:
    """In the keys of `info`, for which it looks at the files of cgroup v1."""
    answer = api.get(f"{api.base_url}/v{info['ServerVersion']}/libpod/info")
    controllers = answer.json()["host"]["cgroupControllers"]
    # Since Linux 6.1, the memory controller always counts swap.
    return {"SwapLimit": "memory" in controllers, "CPUSet": "cpuset" in controllers}
