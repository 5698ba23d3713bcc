"""What the engine's host can enforce. Podman serves Docker's API too, with answers of its own."""

from typing import Any, Literal

from docker import APIClient

from slxc.architectures import linux_name
from slxc.backends.docker.desktop import is_desktop
from slxc.backends.docker.engine import explained
from slxc.backends.protocol import HostFacts
from slxc.errors import SlxcError

_Limits = dict[Literal["memory", "swap", "cores"], bool]


def host_facts(api: APIClient) -> HostFacts:
    with explained("describe its host"):
        info = api.info()
        is_podman = "BuildahVersion" in info
        limits = _limits_of_podman(api, info) if is_podman else _limits(info)
    if "CgroupVersion" not in info:
        raise SlxcError(
            f"Docker {info['ServerVersion']} is too old to give a node its own cgroups",
            cure="Upgrade it to 20.10 or later.",
        )
    if "name=rootless" in (info["SecurityOptions"] or []):
        raise SlxcError(
            "this engine is rootless, and Slurm needs to manage cgroups and devices",
            cure="Choose a rootful one with `docker context use` or DOCKER_HOST, "
            "or use LXD with --backend lxd.",
        )
    return HostFacts(
        f"{'Podman' if is_podman else 'Docker'} {info['ServerVersion']}",
        linux_name(info["Architecture"]),
        int(info["CgroupVersion"]),
        limits,
        memory_mib=info["MemTotal"] >> 20,
        is_docker_desktop=is_desktop(info),
    )


def _limits(info: dict[str, Any]) -> _Limits:
    return {"memory": info["MemoryLimit"], "swap": info["SwapLimit"], "cores": info["CPUSet"]}


def _limits_of_podman(api: APIClient, info: dict[str, Any]) -> _Limits:
    """For Docker's API it looks only at the files of cgroup v1."""
    if info["CgroupVersion"] == "1":
        return _limits(info)
    answer = api.get(f"{api.base_url}/v{info['ServerVersion']}/libpod/info")
    controllers = answer.json()["host"]["cgroupControllers"]
    has_memory = "memory" in controllers  # which counts swap too, since Linux 6.1
    return {"memory": has_memory, "swap": has_memory, "cores": "cpuset" in controllers}
