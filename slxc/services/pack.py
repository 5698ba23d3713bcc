"""A container that runs several compute nodes. slxc/guest/pack gives each its namespaces."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.render import text_file
from slxc.services.context import Context, Member
from slxc.services.service import Daemon, Probe, Service
from slxc.services.slurmd import SERVICE as SLURMD
from slxc.spec.basics import FIRST_PORT_IN_PACK

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

PROGRAM = f"{LAYOUT.programs}/pack"
_SLURMD = SLURMD.daemons[0]
DAEMON = replace(
    _SLURMD,
    name="slurmds",
    log="/var/log/slurmds.log",
    probe=Probe(("test", "-e", LAYOUT.pack_ready, "-a", "!", "-e", LAYOUT.pack_wakes)),
    reads=(*_SLURMD.reads, LAYOUT.packed_list, f"{LAYOUT.packed_gpu_drivers}/*"),
    writes=(LAYOUT.packed_spools,),
    memory_mib=10,
    logs_times=False,
    starts=SLURMD.daemons,
)


def log_of(node: str) -> str:
    """Where both the node and its container have that of its slurmd."""
    return f"{LAYOUT.packed_logs}/{node}/slurmd.log"


def daemons_of(node: str) -> tuple[Daemon, ...]:
    return (replace(_SLURMD, log=log_of(node)),)


class Pack(Service):
    name, order = "pack", 0
    daemons = (DAEMON,)
    boot_scripts = SLURMD.boot_scripts

    def is_on(self, spec: "ClusterSpec") -> bool:
        return any(group.is_packed for group in spec.nodes)

    def runs_on(self, node: Member) -> bool:
        return bool(node.packed)

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {"SlurmdParameters": "config_overrides"}

    def slurm_flags(self, cluster: Context) -> Mapping[str, Sequence[str]]:
        # With the usual ten each, 2,000 nodes would take all the process ids of many a host.
        return {"SlurmdParameters": ["conmgr_threads=3"]}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        ports = enumerate(node.packed, FIRST_PORT_IN_PACK)
        listed = text_file(LAYOUT.packed_list, "".join(f"{name} {port}\n" for port, name in ports))
        return [*SLURMD.files(cluster, node), listed]


SERVICE = Pack()
