"""Containers of other people's images, in which ours are built."""

import os
import shutil
import socket
import tarfile
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

from slxc.backends.docker import labels
from slxc.backends.docker.engine import connect, explained
from slxc.errors import SlxcError

_FOLDER = "/slxc-build"
_PROXIES = ("http_proxy", "https_proxy", "no_proxy")


def present_image_id(name: str) -> str | None:
    with explained(f"look for the image {name}"):
        return _id_of(connect(), name)


def image_id(name: str, *, may_pull: bool) -> str:
    api = connect()
    with explained(f"look for the image {name}"):
        if found := _id_of(api, name):
            return found
        reason = _pull(api, name) if may_pull else "SLXC_OFFLINE is set, so it was not pulled"
        if found := _id_of(api, name):
            return found
    raise SlxcError(
        f"the Docker engine has no image {name} to build in",
        details=reason,
        cure=f"Fetch it with `docker pull {name}`, or name another in base_image.",
    )


def _id_of(api: APIClient, name: str) -> str | None:
    try:
        return str(api.inspect_image(name)["Id"])  # type: ignore[no-untyped-call]
    except NotFound:
        return None


def _pull(api: APIClient, name: str) -> str:
    """The reason, if it fails."""
    try:
        messages = api.pull(*parse_repository_tag(name), stream=True, decode=True)
        return "\n".join(message["error"] for message in messages if "error" in message)
    except APIError as error:
        return str(error.explanation)


def run_build(
    image: str, script: str, given: Iterable[bytes], results: Path, say: Callable[[str], None]
) -> bool:
    api = connect()
    with explained("build an image"), _container(api, image, script, results) as container:
        api.put_archive(container, "/", given)
        api.start(container)
        for chunk in api.logs(container, stream=True, follow=True):
            for line in chunk.decode(errors="replace").splitlines(keepends=True):
                say(line)
        has_succeeded = bool(api.wait(container)["StatusCode"] == 0)
        _fetch_results(api, container, results)
    return has_succeeded


def export(image: str, output: Path) -> None:
    api = connect()
    with (
        explained("export an image"),
        _container(api, image, "", output.parent) as container,
        output.open("wb") as file,
    ):
        file.writelines(api.export(container))


@contextmanager
def _container(api: APIClient, image: str, script: str, folder: Path) -> Iterator[str]:
    """`folder` is the build's own in the cache, which tells `prune` whether it still runs."""
    label = f"{_owner()}{folder / folder.parent.name}"
    try:
        yield api.create_container(
            image,
            ["-ec", f"cd {_FOLDER}\n{script}"],
            entrypoint=["/bin/sh"],
            user="0",
            environment={name: os.environ[name] for name in _PROXIES if name in os.environ},
            name=_name(label),
            labels={labels.BUILD: label},
            # So that it reaches the mirror, or a proxy, exactly as the engine's host does.
            host_config=api.create_host_config(network_mode="host"),
        )["Id"]
    finally:
        _remove(api, label)


def remove_abandoned_builds() -> Iterator[str]:
    """Yields what each was building. A live build still has its folder in the cache."""
    api = connect()
    with explained("remove abandoned builds"):
        for container in api.containers(all=True, filters={"label": labels.BUILD}):
            label = container["Labels"][labels.BUILD]
            output = Path(label.removeprefix(_owner()))
            if label.startswith(_owner()) and not output.parent.exists():
                _remove(api, label)
                yield output.name


def _owner() -> str:
    """Several machines may build in one engine."""
    return f"{socket.gethostname()}:{os.getuid()}:"


def _name(label: str) -> str:
    return labels.object_name(f"build_{sha256(label.encode()).hexdigest()[:12]}")


def _fetch_results(api: APIClient, container: str, folder: Path) -> None:
    with tempfile.TemporaryFile(dir=folder) as wrapped:
        wrapped.writelines(api.get_archive(container, f"{_FOLDER}/results")[0])
        wrapped.seek(0)
        with tarfile.open(fileobj=wrapped) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                content = archive.extractfile(member)
                assert content
                with (folder / Path(member.name).name).open("wb") as file:
                    shutil.copyfileobj(content, file)


def _remove(api: APIClient, label: str) -> None:
    with suppress(NotFound):
        api.remove_container(_name(label), v=True, force=True)
