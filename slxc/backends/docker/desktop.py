"""Docker Desktop, whose virtual machine sees only the folders that its settings share."""

import secrets
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from threading import Lock
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.types import Mount

from slxc.backends.docker import labels
from slxc.backends.docker.engine import is_mount_denied
from slxc.backends.docker.images import reference
from slxc.backends.protocol import NodePlan

_REMOVAL_TIMEOUT = 60


def is_desktop(info: Mapping[str, Any]) -> bool:
    return str(info.get("OperatingSystem")).startswith("Docker Desktop")


class FileSharing:
    """Desktop may deny a mount only at the start, when a node can no longer be made without it."""

    def __init__(self, api: APIClient) -> None:
        self._api, self._lock = api, Lock()
        self._denied: dict[frozenset[Path], bool] = {}

    def denies_host_folders(self, cluster: str, plan: NodePlan) -> bool:
        folders = frozenset(plan.host_folders.values())
        with self._lock:
            if folders not in self._denied:
                may_deny = bool(folders) and is_desktop(self._api.info())
                self._denied[folders] = may_deny and self._denies_trial(cluster, plan)
            return self._denied[folders]

    def _denies_trial(self, cluster: str, plan: NodePlan) -> bool:
        try:
            self._start_trial(cluster, plan)
        except APIError as error:  # the node itself will meet any other, and report it
            return is_mount_denied(str(error.explanation))
        return False

    def _start_trial(self, cluster: str, plan: NodePlan) -> None:
        """After a crash it has removed itself, or is a new node, which `up` removes."""
        api, node = self._api, f"trial-{secrets.token_hex(4)}"
        mounts = [Mount(path, str(each), "bind", True) for path, each in plan.host_folders.items()]
        container = api.create_container(
            reference(plan.image),
            ["true"],
            name=labels.object_name(cluster, node),
            labels=labels.of_cluster(cluster) | {labels.NODE: node},
            host_config=api.create_host_config(
                mounts=mounts, network_mode="none", auto_remove=True
            ),
        )["Id"]
        try:
            api.start(container)
        finally:
            with suppress(APIError):  # the engine is removing it already
                api.remove_container(container, force=True)
            with suppress(NotFound):
                api.wait(container, _REMOVAL_TIMEOUT, "removed")
