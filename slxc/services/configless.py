"""Nodes that fetch their configuration from slurmctld."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from slxc.archive import Entry, digest
from slxc.layout import LAYOUT
from slxc.render import text_file
from slxc.services.context import Context, Member, Role
from slxc.services.service import Service
from slxc.spec.basics import SERVED_FILES

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


def fetches_configuration(node: Member) -> bool:
    """In a configless cluster."""
    return node.roles.isdisjoint({Role.CONTROLLER, Role.BACKUP, Role.DATABASE})


class Configless(Service):
    name = "configless"

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.slurm.configless

    def runs_on(self, node: Member) -> bool:
        return fetches_configuration(node)

    def slurm_flags(self, cluster: Context) -> Mapping[str, Sequence[str]]:
        return {"SlurmctldParameters": ["enable_configless"]}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        port = (cluster.spec.slurm.setting("SlurmctldPort") or "6817").partition("-")[0]
        servers = ",".join(f"{name}:{port}" for name in cluster.controllers)
        return [text_file(LAYOUT.conf_servers, f"{servers}\n")]

    def adjusted(self, files: list[Entry]) -> list[Entry]:
        """The hash tells a later `up` that the node's daemons have to fetch them again."""
        version = digest([each for each in files if each.path in SERVED_FILES])
        kept = [each for each in files if each.path not in SERVED_FILES]
        return [*kept, text_file(LAYOUT.served_version, f"{version}\n")]


SERVICE = Configless()
