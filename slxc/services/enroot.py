"""enroot's configuration. The program comes with the guest code."""

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context
from slxc.services.service import CoreService


class Enroot(CoreService):
    name = "enroot"

    def common_files(self, cluster: Context) -> list[Entry]:
        # Our overlays need a volume. NVIDIA's enroot cannot find running containers on one.
        data = "/local/enroot/data" if cluster.spec.enroot.is_builtin else "/var/lib/enroot"
        targets = {
            "enroot/enroot-paths": LAYOUT.enroot_paths,
            "enroot/enroot.conf": "/etc/enroot/enroot.conf",
        }
        return cluster.render(targets, enroot_data=data)


SERVICE = Enroot()
