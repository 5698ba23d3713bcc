"""An empty volume whose name lists a cluster's annotations, to tell whether a prune took any.

A prune takes volumes one by one, so that a canary is there proves nothing without that list.
"""

from collections.abc import Collection
from contextlib import suppress
from typing import Any

from docker import APIClient
from docker.errors import NotFound

from slxc.backends.docker import labels
from slxc.backends.docker.objects import Found

_NAME = "_canary"


def is_canary(volume: dict[str, Any]) -> bool:
    return bool(volume["Name"].split(".")[2:3] == [_NAME])


def listed_keys(volumes: Found) -> set[str] | None:
    """None if there is no canary among the volumes."""
    names = [each["Name"] for each in volumes if is_canary(each)]
    return {key for name in names for key in name.split(".")[3:]} if names else None


def replace(
    api: APIClient, cluster: str, format: int, keys: Collection[str], volumes: Found
) -> None:
    """Make one that lists the keys, in place of those among the volumes."""
    name = labels.object_name(cluster, _NAME, *sorted(keys))
    present = {each["Name"] for each in volumes if is_canary(each)}
    if name not in present:
        api.create_volume(name, labels=labels.of_cluster(cluster, format))
    for outdated in present - {name}:
        with suppress(NotFound):
            api.remove_volume(outdated)
