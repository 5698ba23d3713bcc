"""The list of the files that slxc gave a node. It is how a later `up` tells what has changed."""

import hashlib
import json
from collections.abc import Iterable

from slxc.archive import Entry, digest
from slxc.layout import LAYOUT

Manifest = dict[str, str]
"""Each path with its mode and its content's hash."""


class Manifests:
    """Reads each file once, however many nodes get it."""

    def __init__(self) -> None:
        self._seen: dict[Entry, str] = {}

    def of(self, files: Iterable[Entry]) -> Manifest:
        return {each.path: self._seen.get(each) or self._describe(each) for each in files}

    def _describe(self, entry: Entry) -> str:
        if entry.content is None:
            content = "folder" if entry.is_folder else f"link:{entry.link}"
        else:
            with entry.open() as file:
                content = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        self._seen[entry] = f"{entry.mode:o} {content}"
        return self._seen[entry]


def content_hash(description: str) -> str:
    return description.partition(" ")[2]


def as_file(manifest: Manifest) -> Entry:
    return Entry(LAYOUT.manifest, json.dumps(manifest, sort_keys=True).encode(), mode=0o600)


def version_of(manifest: Manifest) -> str:
    return digest([as_file(manifest)])
