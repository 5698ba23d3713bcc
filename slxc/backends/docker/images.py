"""Node images in the engine."""

import json
import re
from collections.abc import Sequence
from http import HTTPStatus
from typing import IO

from docker import APIClient
from docker.errors import APIError

from slxc.backends.docker import labels, podman
from slxc.backends.docker.engine import check, connect, explained, refusal, url
from slxc.layered import LayerFile, docker_archive, image_config, streamed_tar

REPOSITORY = "slxc-image"
_PATIENCE = 3600


def reference(name: str) -> str:
    return f"{REPOSITORY}:{name}"


class DockerImages:
    def __init__(self, api: APIClient) -> None:
        self._api = api

    def names(self) -> set[str]:
        with explained("list images"):
            images = self._api.images(filters={"label": labels.IMAGE})
        # An image that a user derived from ours inherits the label, but not the name.
        return {
            image["Labels"][labels.IMAGE]
            for image in images
            for tag in image["RepoTags"] or []
            if podman.tag_as_given(tag) == reference(image["Labels"][labels.IMAGE])
        }

    def add(self, name: str, layers: Sequence[LayerFile]) -> None:
        action = f"import the image {name}"
        with explained(action):
            architecture = self._api.info()["Architecture"]
            config = image_config(
                architecture, [each.sha256 for each in layers], {labels.IMAGE: name}
            )
            archive = streamed_tar(docker_archive(layers, config, [reference(name)]))
            # Not `load_image`, which would give up while a slow engine unpacks in silence.
            answer = self._api.post(url(self._api, "images/load"), data=archive, timeout=_PATIENCE)
            check(answer)
            # A failure after the upload began comes in the body of a successful answer.
            for line in filter(None, answer.content.splitlines()):
                if reason := json.loads(line).get("error"):
                    raise refusal(action, reason)

    def remove(self, name: str) -> bool:
        with explained(f"remove the image {name}"):
            try:
                self._api.remove_image(reference(name))
            except APIError as error:
                if error.status_code == HTTPStatus.CONFLICT:
                    return False
                raise
        return True


def save_users_image(name: str, archive: IO[bytes]) -> bool:
    """Write any image of the engine as `docker save` would. False if there is no such image."""
    with explained(f"save the image {name}"):
        api = connect()
        try:
            # With no tag, the engine would send every tag of that repository.
            archive.writelines(
                api.get_image(name if re.search(r"[:@][^/]*$", name) else f"{name}:latest")
            )
        except APIError as error:
            if error.is_client_error():
                return False
            raise
    return True
