"""What the bare scripts put into their containers, and run there."""

import os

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
FILES = {
    "/etc/slurm/slurm.conf": SLURM_CONF,
    "/etc/slurm/cgroup.conf": "ConstrainRAMSpace=yes\nConstrainDevices=yes\n",
    "/etc/slxc/engine-managed/hosts": "".join(f"{ip} {name}\n" for name, ip in ADDRESSES.items()),
    "/etc/slxc/engine-managed/resolv.conf": "nameserver 127.0.0.1\n",
    "/etc/munge/munge.key": os.urandom(64).hex(),
}
_FIRST_STEP = """
until [ "$(/usr/libexec/slxc/node-states 2>/dev/null | grep -c idle)" = 2 ]; do sleep 0.02; done
cd / && exec runuser -u user1 -- srun true
"""
FIRST_STEP = ["timeout", "60", "sh", "-c", _FIRST_STEP]


def init_command(node: str) -> list[str]:
    daemon = "slurmctld" if node == "ctl" else "slurmd"
    return ["/usr/bin/tini", "--", "slxc-init", daemon, "munged", "syslog"]


def mode_of(path: str) -> int:
    return 0o400 if "munge" in path else 0o644
