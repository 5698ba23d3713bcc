"""The project, profile and storage pool that hold all of slxc's clusters."""

from typing import Any

from pylxd.exceptions import LXDAPIException

from slxc.backends.lxd import labels
from slxc.backends.lxd.engine import Engine, create_once, fetch
from slxc.backends.lxd.members import announce
from slxc.backends.protocol import FORMAT
from slxc.errors import SlxcError

_MARK = {labels.FORMAT_VERSION: str(FORMAT)}


def prepare_project(engine: Engine) -> None:
    project = create_once(engine, engine.host.projects, {"name": labels.HOME, "config": _MARK})
    pool = fetch(engine.host.storage_pools[labels.HOME])
    if not pool or pool["status"] in ("Pending", "Errored"):
        pool = _create_pool(engine)
    for kind, found in {"project": project, "storage pool": pool}.items():
        if labels.FORMAT_VERSION not in found["config"]:
            raise SlxcError(
                f"LXD has a {kind} named {labels.HOME}, and slxc did not make it",
                cure="Rename or remove it.",
            )
    create_once(engine, engine.project.profiles, _profile(engine))


def _profile(engine: Engine) -> dict[str, Any]:
    guest_api = "security.guestapi" if engine.is_incus else "security.devlxd"
    return {
        "name": labels.HOME,
        "config": {"security.nesting": "true", guest_api: "false", "boot.autostart": "false"},
        "devices": {"root": {"type": "disk", "path": "/", "pool": labels.HOME}},
    }


def _create_pool(engine: Engine) -> dict[str, Any]:
    """On btrfs a node is a snapshot of its image. Where that cannot be had, it is a copy."""
    pools = engine.host.storage_pools

    def create(driver: str) -> dict[str, Any]:
        left = fetch(pools[labels.HOME])
        if left and left["status"] == "Errored" and labels.FORMAT_VERSION in left["config"]:
            engine.finish(pools[labels.HOME].delete())
        announce(engine, pools, {"name": labels.HOME, "driver": driver})
        return create_once(engine, pools, {"name": labels.HOME, "driver": driver, "config": _MARK})

    try:
        return create("btrfs")
    except LXDAPIException:
        return create("dir")
