"""Texts that change. A label cannot, so each version is the label of an empty volume."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from docker import APIClient
from docker.errors import NotFound

from slxc.backends.docker import labels


def set_annotation(api: APIClient, cluster: str, key: str, text: str) -> None:
    older = _versions(api, cluster, key)
    version = 1 + max(map(_version, older), default=0)
    api.create_volume(
        labels.object_name(cluster, "note", key, str(version)),
        labels=labels.of_cluster(cluster) | {labels.ANNOTATION: key, labels.ANNOTATION_TEXT: text},
    )
    for volume in older:
        with suppress(NotFound):
            api.remove_volume(volume["Name"])


def annotation_of(api: APIClient, cluster: str, key: str) -> str | None:
    return annotations_in(_versions(api, cluster, key), cluster).get(key)


def annotations_in(volumes: Iterable[dict[str, Any]], cluster: str) -> dict[str, str]:
    annotations = [
        each
        for each in volumes
        if labels.ANNOTATION in each["Labels"] and each["Labels"][labels.CLUSTER] == cluster
    ]
    newest_last = (each["Labels"] for each in sorted(annotations, key=_version))
    return {each[labels.ANNOTATION]: each[labels.ANNOTATION_TEXT] for each in newest_last}


def _versions(api: APIClient, cluster: str, key: str) -> list[dict[str, Any]]:
    wanted = {"label": [*labels.matching(cluster)["label"], f"{labels.ANNOTATION}={key}"]}
    return api.volumes(filters=wanted)["Volumes"] or []


def _version(volume: dict[str, Any]) -> int:
    return int(volume["Name"].rpartition(".")[2])
