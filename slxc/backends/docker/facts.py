"""What the engine's host can enforce."""

from docker import APIClient

from slxc.architectures import linux_name
from slxc.backends.docker import podman
from slxc.backends.docker.desktop import is_desktop
from slxc.backends.docker.engine import explained
from slxc.backends.protocol import HostFacts
from slxc.errors import SlxcError


def host_facts(api: APIClient) -> HostFacts:
    with explained("describe its host"):
        info = api.info()
        if (is_podman := podman.serves(api)) and info["CgroupVersion"] == "2":
            info |= podman.limits_on_cgroup_v2(api, info)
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
        {"memory": info["MemoryLimit"], "swap": info["SwapLimit"], "cores": info["CPUSet"]},
        memory_mib=info["MemTotal"] >> 20,
        is_docker_desktop=is_desktop(info),
    )
