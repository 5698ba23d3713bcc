"""The copy of a cluster's annotations that no prune takes, on a volume that all nodes mount.

Nodes from before format 3 lack the mount, so a few of them have the copy among their own files.
"""

import io
import json
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.types import Mount

from slxc.archive import Entry, pack, unpack
from slxc.backends.docker import labels
from slxc.backends.docker.images import DockerImages, reference
from slxc.backends.docker.objects import Found, containers_of, has_address

_FOLDER = "/var/lib/slxc-annotations"
# The engine writes them in turn, so a crash cuts at most one short.
_FILES = ("first.json", "second.json")


class Annotation(NamedTuple):
    version: int
    text: str


def mount(cluster: str) -> Mount:
    return Mount(_FOLDER, _volume_name(cluster), no_copy=True, labels=labels.of_cluster(cluster))


def create_volume(api: APIClient, cluster: str, format: int, record: str) -> str | None:
    """Gives the record that it has, which is an older one if it was there."""
    wanted = labels.of_cluster(cluster, format) | {labels.RECORD: record}
    found: dict[str, str] = api.create_volume(_volume_name(cluster), labels=wanted)["Labels"] or {}
    return found.get(labels.RECORD)


def is_volume(volume: dict[str, Any]) -> bool:
    return bool(volume["Name"] == _volume_name(volume["Labels"][labels.CLUSTER]))


def save(api: APIClient, cluster: str, annotations: Mapping[str, Annotation]) -> bool:
    """False if it did not reach the volume."""
    content = json.dumps(annotations).encode()
    with pack(Entry(f"{_FOLDER}/{name}", content, mode=0o600) for name in _FILES) as packed:
        archive = packed.read()

    def write(container: dict[str, Any]) -> bool:
        # A node that has lost a folder of the host's takes no files, and `up` must get to mend it.
        with suppress(APIError):
            return api.put_archive(container["Id"], "/", archive)
        return False

    containers = containers_of(api, cluster)
    for each in nodes_with_own_copy(containers):
        write(each)
    # Not through another command's reader, or a backup that was out of reach would be overwritten.
    return any(write(each) for each in containers if has_mount(each) and has_address(each))


def load(
    api: APIClient, cluster: str, containers: Found, volumes: Found
) -> list[tuple[str, Annotation]] | None:
    """Every version that is found. None if there is nowhere to look."""
    holders = nodes_with_own_copy(containers)
    found = [each for holder in holders for each in _read(api, holder["Id"])]
    for each in filter(has_mount, containers):
        with suppress(APIError):
            return [*found, *_read(api, each["Id"])]
    if any(map(is_volume, volumes)) and (images := DockerImages(api).names()):
        return [*found, *_read_without_nodes(api, cluster, min(images))]
    return found if holders else None


def nodes_with_own_copy(containers: Found) -> Found:
    """Two, lest one be lost. If they are stopped a prune may take both, so also two that run."""
    older = [each for each in containers if has_address(each) and not has_mount(each)]
    older.sort(key=lambda each: each["Labels"][labels.NODE])
    running = [each for each in older if each["State"] == "running"]
    return list({each["Id"]: each for each in [*older[:2], *running[:2]]}.values())


def _read(api: APIClient, container: str) -> Iterator[tuple[str, Annotation]]:
    try:
        chunks, _ = api.get_archive(container, _FOLDER)
    except NotFound:
        # A container that is being removed loses its files first. Only an older node has no folder.
        found = api.inspect_container(container)
        if has_mount(found) or found["State"]["Status"] == "removing":
            raise
        return
    for file in unpack(io.BytesIO(b"".join(chunks))):
        with suppress(ValueError), file.open() as content:
            yield from ((key, Annotation(*each)) for key, each in json.load(content).items())


def _read_without_nodes(api: APIClient, cluster: str, image: str) -> list[tuple[str, Annotation]]:
    """Through a container that never starts. After a crash it is a new node, which `up` removes."""
    node = f"reader-{secrets.token_hex(4)}"
    container = api.create_container(
        reference(image),
        ["true"],
        name=labels.object_name(cluster, node),
        labels=labels.of_cluster(cluster) | {labels.NODE: node},
        host_config=api.create_host_config(mounts=[mount(cluster)], network_mode="none"),
    )["Id"]
    try:
        return list(_read(api, container))
    finally:
        api.remove_container(container)


def has_mount(container: dict[str, Any]) -> bool:
    return any(each["Destination"] == _FOLDER for each in container["Mounts"])


def _volume_name(cluster: str) -> str:
    return labels.object_name(cluster, "_annotations")
