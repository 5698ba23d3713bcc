"""GlusterFS, which gives the nodes of other hosts the storage node's /home and /shared."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.render import text_file
from slxc.services.context import Context, Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Gluster(Service):
    name = "gluster"
    roles = frozenset(Role)
    memory_mib = 25

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(spec.placement) and not spec.shared_path

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"glusterfs-server"}

    def common_files(self, cluster: Context) -> list[Entry]:
        line = f"share-by-gluster {cluster.node_with(Role.STORAGE)}\n"
        return [text_file(LAYOUT.shared_storage, line)]


SERVICE = Gluster()
