"""The baseline for `slxc up`: the same three containers, with nothing but the docker SDK.

usage: python bare_docker.py IMAGE NAME

It ends once a step has run. It has no plugin, registry, checks or clean-up; its objects carry the
cluster label NAME so that the caller can remove them.
"""

import io
import os
import sys
import tarfile
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import docker
from docker.types import IPAMConfig, IPAMPool, Mount

ADDRESSES = {"ctl": "10.214.0.2", "cn1": "10.214.0.3", "cn2": "10.214.0.4"}
SLURM_CONF = """\
ClusterName=bare
SlurmctldHost=ctl
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SlurmdParameters=config_overrides
NodeName=cn[1-2] CPUs=4 RealMemory=2048
PartitionName=batch Nodes=ALL Default=YES
"""
FIRST_STEP = """
until [ "$(/usr/libexec/slxc/node-states 2>/dev/null | grep -c idle)" = 2 ]; do sleep 0.02; done
cd / && exec runuser -u user1 -- srun true
"""


def archive() -> bytes:
    files = {
        "etc/slurm/slurm.conf": SLURM_CONF,
        "etc/slurm/cgroup.conf": "ConstrainRAMSpace=yes\nConstrainDevices=yes\n",
        "etc/slxc/engine-managed/hosts": "".join(
            f"{ip} {name}\n" for name, ip in ADDRESSES.items()
        ),
        "etc/slxc/engine-managed/resolv.conf": "nameserver 127.0.0.1\n",
        "etc/munge/munge.key": os.urandom(64).hex(),
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, text in files.items():
            header = tarfile.TarInfo(path)
            header.size, header.mode = len(text), 0o400 if "munge" in path else 0o644
            tar.addfile(header, io.BytesIO(text.encode()))
    return packed.getvalue()


def main(image: str, cluster: str) -> None:
    client: Any = docker.from_env()
    labels, files = {"slxc.cluster": cluster, "slxc.format": "1"}, archive()
    ipam = IPAMConfig(pool_configs=[IPAMPool(subnet="10.214.0.0/24")])
    client.networks.create(cluster, internal=True, ipam=ipam, labels=labels)

    def start(node: str) -> Any:
        volumes = {"/home": "home", "/shared": "shared", "/local": f"{node}.l", "/tmp": f"{node}.t"}
        daemon = "slurmctld" if node == "ctl" else "slurmd"
        container = client.containers.create(
            image,
            ["tini", "--", "slxc-init", daemon, "munged", "syslog"],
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
    sys.exit(controller.exec_run(["timeout", "60", "sh", "-c", FIRST_STEP]).exit_code)


if __name__ == "__main__":
    main(*sys.argv[1:])
