"""Where engines listen. This needs none of their libraries, which are slow to import."""

import json
import os
from contextlib import suppress
from pathlib import Path

NAMES = ("docker", "lxd")
_LXD_FOLDERS = ("/var/snap/lxd/common/lxd", "/var/lib/lxd", "/var/lib/incus", "/run/incus")
_DOCKER_SOCKET = Path("/var/run/docker.sock")


def lxd_socket() -> Path:
    """That of LXD_DIR or INCUS_DIR, else the first that we may use: snap, LXD, Incus."""
    if folder := os.environ.get("LXD_DIR") or os.environ.get("INCUS_DIR"):
        return Path(folder, "unix.socket").absolute()
    return max((Path(folder, "unix.socket") for folder in _LXD_FOLDERS), key=_nearness)


def is_chosen(backend: str) -> bool:
    """Whether the user has said where that engine is."""
    if backend == "lxd":
        return bool(os.environ.get("LXD_DIR") or os.environ.get("INCUS_DIR"))
    return bool(os.environ.get("DOCKER_HOST")) or _docker_context() != "default"


def within_reach() -> list[str]:
    """The engines that may hold this user's clusters. Failing any, the one most worth an error."""
    sockets = {"docker": _DOCKER_SOCKET, "lxd": lxd_socket()}
    usable = [name for name in NAMES if is_chosen(name) or os.access(sockets[name], os.W_OK)]
    return usable or [max(NAMES, key=lambda name: _nearness(sockets[name]))]


def engine_choice() -> tuple[object, ...]:
    """Two processes that have the same reach the same engines."""
    names = ("DOCKER_HOST", "DOCKER_CERT_PATH", "DOCKER_TLS_VERIFY", "LXD_DIR", "INCUS_DIR")
    return *map(os.environ.get, names), _docker_context()


def _docker_context() -> str:
    if name := os.environ.get("DOCKER_CONTEXT"):
        return name
    folder = os.environ.get("DOCKER_CONFIG") or os.path.expanduser("~/.docker")
    with suppress(OSError, ValueError):  # the `docker` command goes on without that file too
        name = json.loads(Path(folder, "config.json").read_bytes()).get("currentContext")
    return name or "default"


def _nearness(socket: Path) -> tuple[bool, bool]:
    return os.access(socket, os.W_OK), os.path.exists(socket)
