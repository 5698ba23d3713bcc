"""Filling the cluster's registry."""

import re
import secrets
import tempfile
from pathlib import Path

from slxc.cluster.node import Node
from slxc.errors import SlxcError
from slxc.spec import REGISTRY

_PART = r"[a-z0-9]+(?:(?:\.|_{1,2}|-+)[a-z0-9]+)*"
_NAME = rf"({_PART}(?:/{_PART})*)(?::([A-Za-z0-9_][A-Za-z0-9_.-]{{0,127}}))?"
_FILE_SUFFIXES = r"(\.(sqsh|sqfs|squashfs|oci|tar|tgz|gz|zst|xz))+$"
_ADD = "/usr/libexec/slxc/registry-add.py"


def add_image(controller: Node, source: str, name: str | None) -> str:
    is_file = Path(source).is_file()
    repository, tag = _parse(name or _default_name(source, is_file))
    upload = f"/local/slxc-upload-{secrets.token_hex(4)}"
    try:
        if is_file:
            controller.put(source, upload)
        else:
            _upload_from_engine(source, controller, upload)
        done = controller.run(
            [_ADD, upload, repository, tag], user="root", timeout=None, check=False
        )
    finally:
        controller.run(["rm", "-f", upload], user="root")
    if not done.ok:
        raise SlxcError(f"cannot add {source}", details=done.stderr)
    return f"{REGISTRY}#{repository}:{tag}"


def _upload_from_engine(source: str, controller: Node, upload: str) -> None:
    from slxc.backends.docker.images import save_users_image

    with tempfile.NamedTemporaryFile() as archive:
        if not (re.fullmatch(r"\w[\w./:@-]*", source) and save_users_image(source, archive.file)):
            raise SlxcError(
                f"{source} is neither a file nor an image in the Docker engine",
                cure="Check the path, or fetch the image first with `docker pull`.",
            )
        archive.flush()
        controller.put(archive.name, upload)


def _default_name(source: str, is_file: bool) -> str:
    if not is_file:
        return source.partition("@")[0]
    # enroot names its files IMAGE+TAG, with + for each slash too.
    repository, plus, tag = re.sub(_FILE_SUFFIXES, "", Path(source).name).rpartition("+")
    return f"{repository.replace('+', '/')}:{tag}" if plus else tag.lower()


def _parse(name: str) -> tuple[str, str]:
    """A registry's name in front is dropped: one store serves all aliases."""
    found = re.fullmatch(rf"(?:\w[^/#]*[.:][^/#]*/|[^/#]+#/?)?{_NAME}", name)
    if not found:
        raise SlxcError(
            f"{name!r} cannot name an image",
            cure="Give a name after the source, in lower case: slxc image add FILE team/app:1.0",
        )
    return found[1], found[2] or "latest"
