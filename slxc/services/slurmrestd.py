"""Slurm's REST API, with JWT."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Role
from slxc.services.service import Daemon, Service, listens
from slxc.services.shared_packages import shared_packages

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

_KEY = "/etc/slurm/jwt.key"


class Slurmrestd(Service):
    name, order = "slurmrestd", 11
    roles = frozenset({Role.LOGIN})
    daemons = (
        Daemon(
            "slurmrestd",
            "/var/log/slurm/slurmrestd.log",
            listens("slurmrestd"),
            reads_slurm_conf=True,
            loads_slurm=True,
        ),
    )
    secret_paths = (_KEY,)

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return shared_packages(spec)

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {"AuthAltTypes": "auth/jwt", "AuthAltParameters": f"jwt_key={_KEY}"}

    def secrets(self, cluster: Context, found: Mapping[str, bytes]) -> list[Entry]:
        return [Entry(_KEY, found.get(_KEY) or os.urandom(32), mode=0o400)]


SERVICE = Slurmrestd()
