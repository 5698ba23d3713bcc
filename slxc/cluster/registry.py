"""Filling the cluster's registry."""

import re
import secrets
import tempfile
from pathlib import Path

from slxc.backends import users_images
from slxc.connection.copying import copy_in
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError
from slxc.layered import REPOSITORY_NAME
from slxc.layout import script_path
from slxc.spec import REGISTRY

_NAME = rf"({REPOSITORY_NAME})(?::([A-Za-z0-9_][A-Za-z0-9_.-]{{0,127}}))?"
_FILE_SUFFIXES = r"(\.(sqsh|sqfs|squashfs|oci|tar|tgz|gz|zst|xz))+$"


def add_image(node: NodeConnection, source: str, name: str | None) -> str:
    is_file = Path(source).is_file()
    repository, tag = _parse(name or _default_name(source, is_file))
    upload = f"/local/slxc-upload-{secrets.token_hex(4)}"
    try:
        if is_file:
            copy_in(node, source, upload)
        else:
            _upload_from_engine(source, node, upload)
        done = node.run(
            [script_path("registry-add.py"), upload, repository, tag],
            user="root",
            timeout=None,
            check=False,
        )
    finally:
        node.run(["rm", "-f", upload], user="root")
    if not done.ok:
        raise SlxcError(f"cannot add {source}", details=done.stderr)
    return f"{REGISTRY}#{repository}:{tag}"


def _upload_from_engine(source: str, node: NodeConnection, upload: str) -> None:
    with tempfile.NamedTemporaryFile() as archive:
        if not (
            re.fullmatch(r"\w[\w./:@-]*", source) and users_images().save(source, archive.file)
        ):
            raise SlxcError(
                f"{source} is neither a file nor an image in the Docker engine",
                cure="Check the path, or fetch the image first with `docker pull`.",
            )
        archive.flush()
        copy_in(node, archive.name, upload)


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
