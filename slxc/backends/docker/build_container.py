"""Containers of other people's images, in which ours are built."""

import os
import shutil
import socket
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.utils import parse_repository_tag

from slxc.archive import Entry, pack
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
    image: str,
    script: str,
    given: Path,
    result: str | None,
    output: Path,
    say: Callable[[str], None],
) -> bool:
    """Run a script as root beside the file `given`, and fetch `result` or the whole filesystem."""
    api = connect()
    with explained("build an image"):
        # The cache's lock keeps this user's builds apart, so one of this name is a leftover.
        label = f"{_owner()}{output}"
        _remove(api, label)
        try:
            container = api.create_container(
                image,
                ["-ec", script],
                entrypoint=["/bin/sh"],
                user="0",
                working_dir=_FOLDER,
                environment={name: os.environ[name] for name in _PROXIES if name in os.environ},
                name=_name(label),
                labels={labels.BUILD: label},
                # So that it reaches the mirror, or a proxy, exactly as the engine's host does.
                host_config=api.create_host_config(network_mode="host"),
            )["Id"]
            with pack([Entry(f"{_FOLDER}/{given.name}", given)]) as archive:
                api.put_archive(container, "/", archive)
            api.start(container)
            for chunk in api.logs(container, stream=True, follow=True):
                for line in chunk.decode(errors="replace").splitlines(keepends=True):
                    say(line)
            if api.wait(container)["StatusCode"] != 0:
                return False
            _fetch(api, container, result, output)
        finally:
            _remove(api, label)
    return True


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


def _fetch(api: APIClient, container: str, result: str | None, output: Path) -> None:
    with output.open("wb") as file:
        if result is None:
            file.writelines(api.export(container))
            return
        with tempfile.TemporaryFile() as wrapped:
            wrapped.writelines(api.get_archive(container, f"{_FOLDER}/{result}")[0])
            wrapped.seek(0)
            with tarfile.open(fileobj=wrapped) as archive:
                content = archive.extractfile(result)
                assert content
                shutil.copyfileobj(content, file)


def _remove(api: APIClient, label: str) -> None:
    with suppress(NotFound):
        api.remove_container(_name(label), v=True, force=True)
