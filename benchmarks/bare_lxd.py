"""The baseline for `slxc up --backend lxd`: the same three containers, with nothing but pylxd.

usage: python -m benchmarks.bare_lxd IMAGE NAME

It ends once a step has run. It has no plugin, registry, checks or clean-up. Its objects are in
slxc's project, and named as those of the cluster NAME so that the caller can remove them.
"""

import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

import pylxd

from benchmarks.bare_common import addresses, files, first_step, init_command, mode_of
from slxc.addresses import hardware_address
from slxc.backends.lxd import labels
from slxc.backends.sockets import lxd_socket

ADDRESSES, FILES = addresses(2), files(2)
RAW = """
lxc.uts.name = {node}
lxc.init.cmd = {command}
lxc.environment = PATH=/usr/sbin:/usr/bin
lxc.mount.auto = cgroup:rw:force
lxc.cgroup.relative = 1
lxc.net.0.ipv4.address = {address}/24
"""


def main(image: str, cluster: str) -> None:
    address = f"http+unix://{quote(str(lxd_socket()), safe='')}"
    client, keys = pylxd.Client(address, project=labels.HOME), labels.of_cluster(cluster)
    bridge, unrouted = labels.bridge_name(cluster), {"ipv4.address": "none", "ipv6.address": "none"}
    pylxd.Client(address).api.networks.post(json={"name": bridge, "config": keys | unrouted})

    def volume(path: str, place: str) -> dict[str, str]:
        name, config = labels.object_name(cluster, place), keys | {labels.PATH: place}
        volumes = client.api.storage_pools[labels.HOME].volumes.custom
        volumes.post(json={"name": name, "config": config})
        return {"type": "disk", "pool": labels.HOME, "source": name, "path": path}

    shared = {path[1:]: volume(path, path) for path in ("/home", "/shared")}

    def start(node: str) -> Any:
        raw = RAW.format(node=node, command=" ".join(init_command(node)), address=ADDRESSES[node])
        devices = shared | {path[1:]: volume(path, f"{node}:{path}") for path in ("/local", "/tmp")}
        devices["eth0"] = {"type": "nic", "name": "eth0", "network": bridge}
        devices["eth0"]["hwaddr"] = hardware_address(ADDRESSES[node])
        devices["fuse"] = {"type": "unix-char", "path": "/dev/fuse", "major": "10", "minor": "229"}
        description = {
            "name": labels.object_name(cluster, node),
            "source": {"type": "image", "properties": {labels.IMAGE: image}},
            "profiles": [labels.HOME],
            "config": keys | {labels.NODE: node, "security.privileged": "true", "raw.lxc": raw},
            "devices": devices,
        }
        instance = client.instances.create(description, wait=True)
        for path, text in FILES.items():
            instance.files.put(path, text, mode=mode_of(path))
        instance.start(wait=True)
        return instance

    with ThreadPoolExecutor() as pool:
        controller, *_ = pool.map(start, ADDRESSES)
    sys.exit(controller.execute(first_step(2)).exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
