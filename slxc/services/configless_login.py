"""sackd on a configless `login`, in a cluster that has no other use for it."""

from typing import TYPE_CHECKING

from slxc.services.context import Member, Role
from slxc.services.sackd import Sackd

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class ConfiglessLogin(Sackd):
    name = "configless_login"

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.slurm.configless and spec.services.login and not super().is_on(spec)

    def runs_on(self, node: Member) -> bool:
        return Role.LOGIN in node.roles


SERVICE = ConfiglessLogin()
