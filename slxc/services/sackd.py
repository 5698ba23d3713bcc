"""sackd, which gives a node without slurmd auth/slurm's tokens, or its configuration."""

from typing import TYPE_CHECKING

from slxc.layout import LAYOUT, script_path
from slxc.services.context import Role
from slxc.services.service import Daemon, Probe, Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Sackd(Service):
    name, order = "sackd", 11
    roles = frozenset(Role) - {Role.COMPUTE}
    daemons = (
        Daemon(
            "sackd",
            "/var/log/slurm/sackd.log",
            Probe((script_path("sackd-is-ready"),)),
            reads=(LAYOUT.conf_servers,),
            stage=0,
            reads_slurm_conf=True,
            loads_slurm=True,
            logs_times=False,
        ),
    )

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.slurm.auth == "slurm"

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"libjwt-dev" if spec.slurm.source else "sackd"}


SERVICE = Sackd()
