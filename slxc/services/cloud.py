"""Compute nodes that Slurm's power saving switches on and off.

The container keeps running. Its daemon `power` stands for the machine's BMC or the cloud's API, and
slurmd runs only while that says so.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import script_path
from slxc.services.context import Context, Member
from slxc.services.service import Daemon, Probe, Service
from slxc.services.slurmd import SERVICE as SLURMD

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

POWER = script_path("power")


class Cloud(Service):
    name, order = "cloud", 0
    daemons = (
        *(replace(each, probe=Probe((POWER, "is-ready"))) for each in SLURMD.daemons),
        Daemon("power", "/var/log/power.log", Probe(("ss", "-Hlnt"), (":623 ",))),
    )
    boot_scripts = SLURMD.boot_scripts

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(spec.cloud_nodes)

    def runs_on(self, node: Member) -> bool:
        return node.is_in_cloud

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        spec = cluster.spec
        always_on = ",".join(group.names for group in spec.nodes if not group.cloud)
        return {
            "ResumeProgram": script_path("resume-nodes"),
            "SuspendProgram": script_path("suspend-nodes"),
            "ResumeTimeout": str(3 * spec.patience),
            "SuspendTimeout": str(spec.patience // 2 + 1),
            "SuspendTime": "60",
            **({"SuspendExcNodes": always_on} if always_on else {}),
        }

    def slurm_flags(self, cluster: Context) -> Mapping[str, Sequence[str]]:
        return {
            "SlurmctldParameters": ["idle_on_node_suspend", "cloud_dns", "power_save_interval=1"],
            # Or else sinfo leaves out those that are off.
            "PrivateData": ["cloud"] if cluster.oldest_release.hides_cloud_nodes else [],
        }

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        return SLURMD.files(cluster, node)


SERVICE = Cloud()
