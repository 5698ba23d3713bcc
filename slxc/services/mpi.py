"""Open MPI with PMIx, on nodes and in a sample image."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from slxc.services.context import Context
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Mpi(Service):
    name = "mpi"

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"openmpi-bin", "libopenmpi-dev"}

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {"MpiDefault": "pmix"}


SERVICE = Mpi()
