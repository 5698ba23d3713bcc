"""The folders that each node of a pack has for itself. It sees the container's for the rest."""

import os

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.packed import Node
from slxc.guest.agent.system import read, write
from slxc.guest.enroot import linux

_PACKS_RUN = "/run/pack"  # by which spank/shim.c knows such a node
_OF_THE_PACK = ("/run/munge", LAYOUT["command_faults"], LAYOUT["debugger"], LAYOUT["trace"])
_SCRATCH = linux.MS_NOSUID | linux.MS_NODEV


def share_with_nodes() -> None:
    """So that they see what the container mounts later, such as the folders for a new user."""
    linux.mount("none", "/", flags=linux.MS_REC | linux.MS_SHARED)


def make_own(node: Node) -> None:
    """In the node's new namespaces."""
    linux.mount("none", "/", flags=linux.MS_REC | linux.MS_SLAVE)
    kept = {
        "/local": "/local",
        "/tmp": "/tmp",
        "/var/log/slurm": LAYOUT["packed_logs"],
        "/var/spool/slurmd": LAYOUT["packed_spools"],
    }
    for usual, parent in kept.items():
        if not os.path.isdir(own := f"{parent}/{node.name}"):
            os.makedirs(own)
            like = os.stat(usual)
            os.chown(own, like.st_uid, like.st_gid)
            os.chmod(own, like.st_mode)
        _keep_host_folders(usual, own)
        linux.mount(own, usual, flags=linux.MS_BIND | linux.MS_REC)
    memory = read(LAYOUT["size"]).split()[1]
    linux.mount("shm", "/dev/shm", "tmpfs", _SCRATCH | linux.MS_NOEXEC, f"size={memory}m")
    _make_proc(f"{node.folder}/proc")
    _make_run(node)


def _keep_host_folders(usual: str, own: str) -> None:
    """Those that are mounted in a folder which the node's own is about to cover."""
    places = [line.split(" ", 3)[3] for line in read(LAYOUT["shared_folders"]).splitlines()]
    for place in _outermost(places, usual):
        target = own + place.removeprefix(usual)
        os.makedirs(target if os.path.isdir(place) else os.path.dirname(target), exist_ok=True)
        if not os.path.exists(target):
            write(target, "")
        linux.mount(place, target, flags=linux.MS_BIND | linux.MS_REC)


def _outermost(places: list[str], folder: str) -> set[str]:
    inside = {each for each in places if each.startswith(f"{folder}/")}
    return {each for each in inside if not any(each.startswith(f"{other}/") for other in inside)}


def _make_proc(draft: str) -> None:
    """With all that covers the container's, which keeps the host's settings out of reach."""
    places = [line.split()[1] for line in read("/proc/self/mounts").splitlines()]
    os.mkdir(draft)
    linux.mount("proc", draft, "proc", _SCRATCH | linux.MS_NOEXEC)
    for place in _outermost(places, "/proc"):
        linux.mount(place, draft + place.removeprefix("/proc"), flags=linux.MS_BIND | linux.MS_REC)
    linux.mount(draft, "/proc", flags=linux.MS_MOVE)


def _make_run(node: Node) -> None:
    folders = (LAYOUT["services"], LAYOUT["failures"], LAYOUT["gpu_settings"], "/run/lock")
    for folder in (*folders, _PACKS_RUN):
        os.makedirs(node.path(folder))
    os.chmod(node.path("/run/lock"), 0o1777)
    links = {
        f"{LAYOUT['services']}/slurmd": f"{LAYOUT['service_definitions']}/slurmd",
        LAYOUT["own_gpu_driver"]: f"{LAYOUT['packed_gpu_drivers']}/{node.name}",
        **{each: _PACKS_RUN + each.removeprefix("/run") for each in _OF_THE_PACK},
    }
    for path, target in links.items():
        os.symlink(target, node.path(path))
    linux.mount("/run", node.path(_PACKS_RUN), flags=linux.MS_BIND)
    linux.mount(node.path("/run"), "/run", flags=linux.MS_BIND | linux.MS_REC)
