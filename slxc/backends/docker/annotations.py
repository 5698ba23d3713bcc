"""Texts that change. A label cannot, so each version is the label of an empty volume.

Those are quick to list, but no node uses them, so a prune takes them. Whoever misses the canary,
or a text that it lists, brings them back from the backup.
"""

import time
from collections.abc import Iterable
from contextlib import suppress
from threading import RLock
from typing import Any

from docker import APIClient
from docker.errors import APIError, NotFound

from slxc.backends.docker import backup, canary, labels
from slxc.backends.docker.backup import Annotation
from slxc.backends.docker.objects import Found, containers_of, volumes_of
from slxc.backends.protocol import FORMAT


class Annotations:
    def __init__(self, api: APIClient) -> None:
        self._api, self._lock = api, RLock()
        self._backed_up: set[str] = set()

    def begin(self, cluster: str, record: str) -> None:
        """For a new network. The label of the backup's volume keeps its record beyond it."""
        annotations = self._current(cluster)
        volumes = volumes_of(self._api, cluster)
        # A backup that could not be read just now may have more.
        if not any(map(backup.is_volume, volumes)):
            canary.replace(self._api, cluster, FORMAT, annotations, volumes)
        kept = backup.create_volume(self._api, cluster, FORMAT, record)
        if kept != record and "record" not in annotations:
            self.set(cluster, "record", record)

    def get(self, cluster: str, key: str) -> str | None:
        found = self._current(cluster).get(key)
        return found.text if found else None

    def set(self, cluster: str, key: str, text: str) -> None:
        with self._lock:
            annotations = self._current(cluster)
            # By the clock, to outrank a backup that cannot be read just now.
            version = max(time.time_ns(), annotations.get(key, Annotation(0, "")).version + 1)
            annotations[key] = Annotation(version, text)
            self._save(cluster, annotations)
            self._create(cluster, FORMAT, key, annotations[key])
            volumes = volumes_of(self._api, cluster)
            if (listed := canary.listed_keys(volumes)) is not None:
                canary.replace(self._api, cluster, FORMAT, listed | {key}, volumes)
            for volume in volumes:
                if volume["Labels"].get(labels.ANNOTATION) == key and _version(volume) < version:
                    with suppress(NotFound):
                        self._api.remove_volume(volume["Name"])

    def among(
        self, cluster: str, containers: Found, volumes: Found, format: int, record: str
    ) -> dict[str, str]:
        """Of a cluster whose objects have been listed. Only after a prune does this ask more."""
        found = _labelled(volumes)
        if format <= FORMAT and not _is_complete(volumes):
            found = self._restore(cluster, containers, volumes, format, record)
        return {key: each.text for key, each in found.items()}

    def after_new_node(self, cluster: str) -> None:
        """The backup is written through a node, and there may have been none."""
        with self._lock:
            if cluster not in self._backed_up:
                self.back_up(cluster)

    def back_up(self, cluster: str) -> None:
        with self._lock:
            self._save(cluster, self._current(cluster))

    def _save(self, cluster: str, annotations: dict[str, Annotation]) -> None:
        self._backed_up.discard(cluster)
        if not annotations or backup.save(self._api, cluster, annotations):
            self._backed_up.add(cluster)

    def _current(self, cluster: str) -> dict[str, Annotation]:
        volumes = volumes_of(self._api, cluster)
        if _is_complete(volumes):
            return _labelled(volumes)
        containers = containers_of(self._api, cluster)
        marks = [each["Labels"][labels.FORMAT_VERSION] for each in [*containers, *volumes]]
        return self._restore(cluster, containers, volumes, min(map(int, marks), default=FORMAT), "")

    def _restore(
        self, cluster: str, containers: Found, volumes: Found, format: int, record: str
    ) -> dict[str, Annotation]:
        found = _labelled(volumes)
        # An engine that is full, or is removing the cluster, must still list it. The canary comes
        # last, so the next caller tries again.
        with suppress(APIError):
            if (saved := backup.load(self._api, cluster, containers, volumes)) is not None:
                restored = _newest([*found.items(), *saved])
                lost = {key: each for key, each in restored.items() if each != found.get(key)}
                found = restored
                for key, each in lost.items():
                    self._create(cluster, format, key, each)
                if record:
                    backup.create_volume(self._api, cluster, format, record)
                canary.replace(self._api, cluster, format, restored, volumes)
        return found

    def _create(self, cluster: str, format: int, key: str, annotation: Annotation) -> None:
        self._api.create_volume(
            labels.object_name(cluster, "note", key, str(annotation.version)),
            labels=labels.of_cluster(cluster, format)
            | {labels.ANNOTATION: key, labels.ANNOTATION_TEXT: annotation.text},
        )


def serves_annotations(volume: dict[str, Any]) -> bool:
    return is_text_or_canary(volume) or backup.is_volume(volume)


def is_text_or_canary(volume: dict[str, Any]) -> bool:
    return labels.ANNOTATION in volume["Labels"] or canary.is_canary(volume)


def _is_complete(volumes: Found) -> bool:
    listed = canary.listed_keys(volumes)
    return listed is not None and listed <= _labelled(volumes).keys()


def _labelled(volumes: Found) -> dict[str, Annotation]:
    return _newest(
        (key, Annotation(_version(each), each["Labels"][labels.ANNOTATION_TEXT]))
        for each in volumes
        if (key := each["Labels"].get(labels.ANNOTATION))
    )


def _newest(annotations: Iterable[tuple[str, Annotation]]) -> dict[str, Annotation]:
    return dict(sorted(annotations))


def _version(volume: dict[str, Any]) -> int:
    return int(volume["Name"].rpartition(".")[2])
