"""/home and /shared in a folder that all hosts share already."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.render import text_file
from slxc.services.context import Context, Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

MOUNT = f"{LAYOUT.host_mounts}/shared-path"


class SharedPath(Service):
    name = "shared_path"

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(spec.shared_path)

    def common_files(self, cluster: Context) -> list[Entry]:
        spec, maker = cluster.spec, cluster.node_with(Role.STORAGE)
        line = f"use-shared-path {maker} {spec.name} {spec.shared_path}\n"
        return [text_file(LAYOUT.shared_storage, line)]


SERVICE = SharedPath()
