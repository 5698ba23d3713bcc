"""The baseline for `slxc up`: the same three containers, with nothing but the docker SDK.

usage: python -m benchmarks.bare_docker IMAGE NAME

It ends once a step has run. It has no plugin, registry, checks or clean-up; its objects carry the
cluster label NAME so that the caller can remove them.
"""

import io
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import docker
from docker.types import IPAMConfig, IPAMPool, Mount

from benchmarks.bare_common import ADDRESSES, FILES, FIRST_STEP, init_command, mode_of


def archive() -> bytes:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, text in FILES.items():
            header = tarfile.TarInfo(path[1:])
            header.size, header.mode = len(text), mode_of(path)
            tar.addfile(header, io.BytesIO(text.encode()))
    return packed.getvalue()


def main(image: str, cluster: str) -> None:
    client: Any = docker.from_env()
    labels, files = {"slxc.cluster": cluster, "slxc.format": "1"}, archive()
    ipam = IPAMConfig(pool_configs=[IPAMPool(subnet="10.214.0.0/24")])
    client.networks.create(cluster, internal=True, ipam=ipam, labels=labels)

    def start(node: str) -> Any:
        volumes = {"/home": "home", "/shared": "shared", "/local": f"{node}.l", "/tmp": f"{node}.t"}
        container = client.containers.create(
            f"slxc-image:{image}",
            init_command(node),
            name=f"slxc.{cluster}.{node}",
            hostname=node,
            labels=labels | {"slxc.node": node},
            cap_add=["SYS_ADMIN", "SYS_NICE", "SYS_PTRACE"],
            security_opt=["seccomp=unconfined", "apparmor=unconfined"],
            cgroupns="private",
            device_cgroup_rules=["c 10:229 rwm"],
            mounts=[
                Mount(path, f"{cluster}.{name}", no_copy=True, labels=labels)
                for path, name in volumes.items()
            ],
            network=cluster,
            networking_config={
                cluster: client.api.create_endpoint_config(ipv4_address=ADDRESSES[node])
            },
        )
        container.put_archive("/", files)
        container.start()
        return container

    with ThreadPoolExecutor() as pool:
        controller, *_ = pool.map(start, ADDRESSES)
    sys.exit(controller.exec_run(FIRST_STEP).exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
