"""What makes a node a compute node: slurmd, and the size that it shows."""

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import BootScript, CoreService, Daemon, listens


class Slurmd(CoreService):
    name, order = "slurmd", 0
    roles = frozenset({Role.COMPUTE})
    daemons = (
        Daemon(
            "slurmd",
            "/var/log/slurm/slurmd.log",
            listens("slurmd"),
            reads=(LAYOUT.size, LAYOUT.conf_servers),
            writes=("/var/spool/slurmd",),
            reads_slurm_conf=True,
            takes_reconfigure=True,
            loads_slurm=True,
            keeps_node_in_service=True,
        ),
    )
    boot_scripts = (
        BootScript("shadow-sysctls"),
        BootScript("prepare-cgroups"),
        BootScript("prepare-size", reads=(LAYOUT.size,)),
    )

    def runs_on(self, node: Member) -> bool:
        return Role.COMPUTE in node.roles and not (node.is_in_cloud or node.packed)

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        return cluster.render({"boot/size": LAYOUT.size}, node=node)


SERVICE = Slurmd()
