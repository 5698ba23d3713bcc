"""munge, by which Slurm's daemons and commands trust each other."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Role
from slxc.services.service import CoreService, Daemon, Probe

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

KEY = "/etc/munge/munge.key"


class Munge(CoreService):
    name, order = "munge", 1
    roles = frozenset(Role)
    daemons = (
        Daemon(
            "munged",
            "/var/log/munge/munged.log",
            Probe(("ss", "-Hlx"), ("/munge.socket.2",)),
            reads=("/etc/munge/*",),
            writes=("/var/lib/munge",),
            stage=0,
            keeps_node_in_service=True,
            logs_times=False,
            log_explains_failures=False,
        ),
    )
    secret_paths = (KEY,)

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.slurm.auth == "munge" or bool(spec.services.htcondor)

    def secrets(self, cluster: Context, found: Mapping[str, bytes]) -> list[Entry]:
        return [Entry(KEY, found.get(KEY) or os.urandom(128), mode=0o400)]


SERVICE = Munge()
