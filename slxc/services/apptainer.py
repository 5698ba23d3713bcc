"""Debian's Apptainer on every node, with a `--nv` that knows the simulated driver."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

# --nv binds a path at that same path, where it would hide the image's. So it is given links.
_LINKS = [
    Entry(f"{LAYOUT.driver_links}{path}", link=path)
    for path in (LAYOUT.gpu_driver, LAYOUT.gpu_settings)
]
_DRIVER = ("nvidia-smi", "libnvidia-ml.so", "libcuda.so", *(each.path for each in _LINKS))


class Apptainer(Service):
    name, order = "apptainer", 101
    roles = frozenset({Role.COMPUTE})

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"apptainer"}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        if not (node.group and node.hardware and node.hardware.is_simulated):
            return []
        has_driver, target = node.group.gpu_driver, "/etc/apptainer/nvliblist.conf"
        listing = cluster.render({"apptainer/nvliblist.conf": target}, bound=_DRIVER * has_driver)
        return listing + _LINKS * has_driver


SERVICE = Apptainer()
