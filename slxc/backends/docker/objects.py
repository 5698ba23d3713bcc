"""The containers and volumes that are slxc's, as the engine lists them."""

from typing import Any

from docker import APIClient

from slxc.backends.docker import labels, podman

Found = list[dict[str, Any]]


def containers_of(api: APIClient, cluster: str | None, node: str | None = None) -> Found:
    # `docker commit` copies a node's labels to an image, and so to the user's own containers.
    return [
        podman.completed(each)
        for each in api.containers(all=True, filters=labels.matching(cluster, node))
        if _own_name(each["Labels"]) in each["Names"]
    ]


def volumes_of(api: APIClient, cluster: str | None, node: str | None = None) -> Found:
    return api.volumes(filters=labels.matching(cluster, node))["Volumes"] or []


def has_address(container: dict[str, Any]) -> bool:
    """Whether it was made with one."""
    return bool(container["HostConfig"]["NetworkMode"] != "none")


def _own_name(found: dict[str, str]) -> str:
    return "/" + labels.object_name(found[labels.CLUSTER], found.get(labels.NODE, ""))
