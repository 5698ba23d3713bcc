"""Slurm's NVML plugin, for AutoDetect=nvml. gres.conf's template has the rest."""

from typing import TYPE_CHECKING

from slxc.services.context import Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Nvml(Service):
    name = "nvml"
    roles = frozenset({Role.COMPUTE})

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"slurm-wlm-nvml-plugin"}


SERVICE = Nvml()
