"""An HTCondor pool, of the login node and the nodes that have Docker."""

from pathlib import Path
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT, script_path
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Probe, Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


_OUR_WRAPPER, _SITES_WRAPPER = f"{LAYOUT.programs}/condor-docker", "/etc/condor/docker-wrapper"


class HTCondor(Service):
    name, order = "htcondor", 14
    daemons = (
        Daemon(
            "condor",
            "/var/log/condor/MasterLog",
            Probe((script_path("condor-is-ready"),)),
            reads=("/etc/condor/*",),
            writes=("/var/lib/condor",),
            memory_mib=50,
        ),
    )

    def runs_on(self, node: Member) -> bool:
        return Role.LOGIN in node.roles or node.has_docker

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"htcondor"}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        targets = {"htcondor/condor.conf": "/etc/condor/config.d/50-slxc.conf"}
        if node.hardware:
            targets["htcondor/condor-gpus"] = "/etc/condor/gpus"
        condor = cluster.spec.services.htcondor
        if condor and isinstance(source := condor.wrapper.source, Path):
            wrapper = Entry(_SITES_WRAPPER, source, mode=0o755)
            return [wrapper, *cluster.render(targets, node=node, wrapper=_SITES_WRAPPER)]
        return cluster.render(targets, node=node, wrapper=_OUR_WRAPPER)


SERVICE = HTCondor()
