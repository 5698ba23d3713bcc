"""auth/slurm, by which Slurm's daemons and commands trust each other without munge."""

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

KEY = "/etc/slurm/slurm.key"


class AuthSlurm(Service):
    name = "auth_slurm"
    secret_paths = (KEY,)

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.slurm.auth == "slurm"

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {"AuthType": "auth/slurm", "CredType": "cred/slurm"}

    def secrets(self, cluster: Context, found: Mapping[str, bytes]) -> list[Entry]:
        return [Entry(KEY, found.get(KEY) or os.urandom(1024), mode=0o400)]


SERVICE = AuthSlurm()
