"""A second slurmctld, which takes over when the first stops writing to the state folder."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.render import text_file
from slxc.services.context import Context, Member, Role
from slxc.services.service import BootScript, Service
from slxc.services.slurmctld import Slurmctld

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Backup(Service):
    name, order = "backup", 0
    roles = frozenset({Role.BACKUP})
    # `scontrol reconfigure` reaches only the one in control.
    daemons = tuple(replace(each, takes_reconfigure=False) for each in Slurmctld.daemons)
    data = Slurmctld.data
    boot_scripts = (BootScript("shadow-sysctls"),)

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.controller.backup

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        # Every command tries the dead primary first, and waits for TCPTimeout.
        patience = cluster.spec.patience
        return {"SlurmctldTimeout": str(2 * patience), "TCPTimeout": str(max(1, patience // 4))}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        (queue,) = self.data
        folder = cluster.spec.slurm.setting(queue.setting) or queue.path
        return [text_file(f"{LAYOUT.configuration}/heartbeat", f"{folder}/heartbeat\n")]


SERVICE = Backup()
