"""Slurm's controller."""

from slxc.layout import LAYOUT
from slxc.services.context import Role
from slxc.services.service import BootScript, CoreService, Daemon, Data, listens


class Slurmctld(CoreService):
    name, order = "slurmctld", 0
    roles = frozenset({Role.CONTROLLER})
    daemons = (
        Daemon(
            "slurmctld",
            "/var/log/slurm/slurmctld.log",
            listens("slurmctld"),
            reads=(LAYOUT.accounts, "/etc/slurm/jwt.key"),
            memory_mib=75,
            reads_slurm_conf=True,
            takes_reconfigure=True,
            loads_slurm=True,
            keeps_node_in_service=True,
        ),
    )
    data = (
        Data(
            "queue",
            "/var/spool/slurmctld",
            "slurm",
            "the queue and the job history",
            release_of=Role.CONTROLLER,
            setting="StateSaveLocation",
        ),
    )
    boot_scripts = (
        BootScript("shadow-sysctls"),
        BootScript("forget-cluster-id", reads=("/etc/slurm/slurm.conf",)),
    )


SERVICE = Slurmctld()
