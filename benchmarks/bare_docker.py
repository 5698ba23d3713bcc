"""The baseline for `slxc up`: the same containers, with nothing but the docker SDK.

usage: python -m benchmarks.bare_docker IMAGE NAME [COUNT]
       python -m benchmarks.bare_docker --remove NAME

It ends once a step has run. It has no plugin, registry or checks. Its objects carry the cluster
label NAME, so that slxc can remove them too.
"""

import io
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import docker
from docker.types import IPAMConfig, IPAMPool, Mount

from benchmarks.bare_common import (
    SUBNET,
    THREADS,
    addresses,
    files,
    first_step,
    init_command,
    mode_of,
)
from slxc.addresses import hardware_address


def archive(count: int) -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, text in files(count).items():
            header = tarfile.TarInfo(path[1:])
            header.size, header.mode = len(text), mode_of(path)
            tar.addfile(header, io.BytesIO(text.encode()))
    return packed.getvalue()


def main(image: str, cluster: str, count: int) -> None:
    hosts = addresses(count)
    client: Any = docker.from_env()
    labels, seed = {"slxc.cluster": cluster, "slxc.format": "1"}, archive(count)
    ipam = IPAMConfig(pool_configs=[IPAMPool(subnet=str(SUBNET))])
    client.networks.create(cluster, internal=True, ipam=ipam, labels=labels)

    def start(node: str) -> Any:
        volumes = {"/home": "home", "/shared": "shared", "/local": f"{node}.l", "/tmp": f"{node}.t"}
        container = client.containers.create(
            f"slxc-image:{image}",
            init_command(node),
            name=f"slxc.{cluster}.{node}",
            hostname=node,
            labels=labels | {"slxc.node": node},
            cap_add=["SYS_ADMIN", "SYS_NICE", "SYS_PTRACE", "NET_ADMIN"],
            security_opt=["seccomp=unconfined", "apparmor=unconfined"],
            cgroupns="private",
            device_cgroup_rules=["c 10:229 rwm"],
            mounts=[
                Mount(path, f"{cluster}.{name}", no_copy=True, labels=labels)
                for path, name in volumes.items()
            ],
            network=cluster,
            mac_address=hardware_address(hosts[node]),
            networking_config={
                cluster: client.api.create_endpoint_config(ipv4_address=hosts[node])
            },
        )
        container.put_archive("/", seed)
        container.start()
        return container

    with ThreadPoolExecutor(THREADS) as pool:
        controller, *_ = pool.map(start, hosts)
    sys.exit(controller.exec_run(first_step(count)).exit_code)


def remove(cluster: str) -> None:
    api: Any = docker.from_env().api
    ours = {"label": f"slxc.cluster={cluster}"}
    with ThreadPoolExecutor(THREADS) as pool:
        containers = api.containers(all=True, filters=ours)
        list(pool.map(lambda each: api.remove_container(each, force=True), containers))
        list(pool.map(lambda each: api.remove_volume(each["Name"]), api.volumes(ours)["Volumes"]))
    api.remove_network(cluster)


if __name__ == "__main__":
    if sys.argv[1] == "--remove":
        remove(sys.argv[2])
    else:
        main(sys.argv[1], sys.argv[2], int(sys.argv[3]) if sys.argv[3:] else 2)
