"""The volumes that every node has, and the one for daemons' data.

That one is the controller's, and has the data of all nodes. Those that need it mount it too, so
data stays where it is when a role moves to another node.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from slxc.services import Data, Service

SHARED = ("/home", "/shared")
PRIVATE = ("/local", "/tmp")
ALL = (*SHARED, *PRIVATE)


def is_shared(path: str) -> bool:
    return f"/{path.split('/')[1]}" in SHARED


def is_on_volume(path: str) -> bool:
    return f"/{path.split('/')[1]}" in ALL


def data_of(services: Iterable[Service], slurm_conf: Mapping[str, object]) -> tuple[Data, ...]:
    """Each once, at the path that the site has chosen."""
    chosen = {key.lower(): str(value) for key, value in slurm_conf.items()}

    def moved(data: Data) -> Data:
        path = chosen.get(data.setting.lower(), "")
        return replace(data, path=path.rstrip("/")) if path.startswith("/") else data

    return tuple(dict.fromkeys(moved(data) for service in services for data in service.data))


def folder_on_volume(data: Data, release: str) -> str:
    return f"{data.name}-{release}" if data.release_of else data.name
