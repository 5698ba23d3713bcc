"""Debian's Apptainer on every node, with a `--nv` that knows the simulated driver."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

_LIBRARY = f"{LAYOUT.software}/lib"
_NEEDED_BY_SMI = ("/usr", _LIBRARY, LAYOUT.gpu_driver, f"{LAYOUT.runtime}/gpu-settings")
# --nv binds a path at that same path, where the node's /usr would hide the image's. It is given
# links in this folder instead.
_ROOT = LAYOUT.driver_links


class Apptainer(Service):
    name, order = "apptainer", 101  # its nvidia-smi takes the place of that of `gpus`
    roles = frozenset({Role.COMPUTE})

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"apptainer"}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        if not (node.group and node.hardware and node.hardware.is_simulated):
            return []
        targets, links, bound = (
            {"apptainer/nvliblist.conf": "/etc/apptainer/nvliblist.conf"},
            [],
            [],
        )
        if node.group.gpu_driver:
            targets["apptainer/nvidia-smi"] = "/usr/bin/nvidia-smi"
            links = [Entry(f"{_ROOT}{path}", link=path) for path in _NEEDED_BY_SMI]
            bound = ["nvidia-smi", *(each.path for each in links)]
        return links + cluster.render(targets, root=_ROOT, library=_LIBRARY, bound=bound)


SERVICE = Apptainer()
