"""What the bare scripts put into their containers, and run there."""

import os
from ipaddress import IPv4Network

from slxc.addresses import hardware_address

SUBNET = IPv4Network("10.214.0.0/23")
THREADS = 6
_SLURM_CONF = """\
ClusterName=bare
SlurmctldHost=ctl
SlurmUser=slurm
StateSaveLocation=/var/spool/slurmctld
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SlurmdParameters=config_overrides
NodeName=cn[1-{count}] CPUs=4 RealMemory=2048
PartitionName=batch Nodes=ALL Default=YES
"""
_FIRST_STEP = """
idle() { /usr/libexec/slxc/node-states 2>/dev/null | grep -c '|idle|'; }
until [ "$(idle)" = $0 ]; do sleep 0.02; done
cd / && exec runuser -u user1 -- srun true
"""


def addresses(count: int) -> dict[str, str]:
    names = ["ctl", *(f"cn{number}" for number in range(1, count + 1))]
    return {name: str(SUBNET[2 + index]) for index, name in enumerate(names)}


def files(count: int) -> dict[str, str]:
    """With permanent neighbours, since 200 nodes would otherwise overflow the host's table."""
    hosts = addresses(count).items()
    return {
        "/etc/slurm/slurm.conf": _SLURM_CONF.format(count=count),
        "/etc/slurm/cgroup.conf": "ConstrainRAMSpace=yes\nConstrainDevices=yes\n",
        "/etc/slxc/engine-managed/hosts": "".join(f"{ip} {name}\n" for name, ip in hosts),
        "/etc/slxc/engine-managed/resolv.conf": "nameserver 127.0.0.1\n",
        "/etc/slxc/neighbours": "".join(
            f"{name} {ip} {hardware_address(ip)}\n" for name, ip in hosts
        ),
        "/etc/munge/munge.key": os.urandom(64).hex(),
    }


def first_step(count: int) -> list[str]:
    return ["timeout", "120", "sh", "-c", _FIRST_STEP, str(count)]


def init_command(node: str) -> list[str]:
    daemon = "slurmctld" if node == "ctl" else "slurmd"
    return ["/usr/bin/tini", "--", "bare-init", daemon, "munged", "syslog"]


def mode_of(path: str) -> int:
    return 0o400 if "munge" in path else 0o644
