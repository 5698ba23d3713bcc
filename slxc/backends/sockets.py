"""Where engines listen. This needs none of their libraries, which are slow to import."""

import os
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
    contexts = Path(os.environ.get("DOCKER_CONFIG") or Path.home() / ".docker", "contexts")
    is_named = os.environ.get("DOCKER_HOST") or os.environ.get("DOCKER_CONTEXT")
    return bool(is_named) or contexts.is_dir()


def within_reach() -> list[str]:
    """The engines that may hold this user's clusters. Failing any, the one most worth an error."""
    sockets = {"docker": _DOCKER_SOCKET, "lxd": lxd_socket()}
    usable = [name for name in NAMES if is_chosen(name) or os.access(sockets[name], os.W_OK)]
    return usable or [max(NAMES, key=lambda name: _nearness(sockets[name]))]


def _nearness(socket: Path) -> tuple[bool, bool]:
    return os.access(socket, os.W_OK), os.path.exists(socket)
