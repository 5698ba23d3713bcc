"""The switches or blocks that the nodes are in."""

from collections.abc import Mapping
from itertools import count
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Topology(Service):
    name = "topology"

    def is_on(self, spec: "ClusterSpec") -> bool:
        return any(group.switch for group in spec.nodes)

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {"TopologyPlugin": "topology/tree"}

    def common_files(self, cluster: Context) -> list[Entry]:
        groups = cluster.spec.nodes
        taken = {group.switch for group in groups}

        def free(name: str) -> str:
            return next(each for n in count() if (each := f"{name}{n or ''}") not in taken)

        switches: dict[str, list[str]] = {}
        for group in groups:
            switches.setdefault(group.switch or free("other"), []).append(group.names)
        return cluster.render(
            {"slurm/topology.conf": "/etc/slurm/topology.conf"}, switches=switches, top=free("top")
        )


SERVICE = Topology()
