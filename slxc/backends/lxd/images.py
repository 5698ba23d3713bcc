"""Node images in our project."""

import json
import secrets
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from slxc.archive import Entry, pack
from slxc.backends.lxd import labels
from slxc.backends.lxd.engine import Engine, explained, listing
from slxc.backends.lxd.project import prepare_project
from slxc.layered import LayerFile, flattened


class LxdImages:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def names(self) -> set[str]:
        with explained("list images"):
            return set(self._fingerprints())

    def add(self, name: str, layers: Sequence[LayerFile]) -> None:
        metadata = {
            "architecture": self._engine.environment["kernel_architecture"],
            "creation_date": int(time.time()),
            "properties": {labels.IMAGE: name, "description": f"slxc {name}"},
        }
        with (
            explained(f"import the image {name}"),
            pack([Entry("/metadata.yaml", json.dumps(metadata).encode())]) as header,
        ):
            prepare_project(self._engine)
            boundary = secrets.token_hex()
            root = flattened([each.path for each in layers])
            chunks = _form({"metadata": [header.read()], "rootfs": root}, boundary)
            headers = {"Content-Type": f"multipart/form-data; boundary={boundary}"}
            self._engine.finish(self._engine.project.images.post(data=chunks, headers=headers))

    def remove(self, name: str) -> bool:
        """LXD would let go of an image in use, but a lost node is restored from it."""
        with explained(f"remove the image {name}"):
            fingerprint = self._fingerprints()[name]
            instances = listing(self._engine.project.instances)
            if any(each["config"].get("volatile.base_image") == fingerprint for each in instances):
                return False
            self._engine.finish(self._engine.project.images[fingerprint].delete())
        return True

    def remove_abandoned_builds(self) -> Iterator[str]:
        return iter(())  # nothing is built in LXD

    def _fingerprints(self) -> dict[str, Any]:
        return {
            name: image["fingerprint"]
            for image in listing(self._engine.project.images)
            if (name := (image["properties"] or {}).get(labels.IMAGE))
            # An image that a user published from a node inherits the name, but has no file name.
            and image["filename"]
        }


def _form(files: Mapping[str, Iterable[bytes]], boundary: str) -> Iterator[bytes]:
    """The libraries that write one want each file's size beforehand."""
    for name, content in files.items():
        disposition = f'Content-Disposition: form-data; name="{name}"; filename="{name}"'
        yield f"--{boundary}\r\n{disposition}\r\n\r\n".encode()
        yield from content
        yield b"\r\n"
    yield f"--{boundary}--\r\n".encode()
