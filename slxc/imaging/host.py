"""What building an image needs of the host, checked before the minute that a build takes."""

import getpass
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from slxc.errors import SlxcError
from slxc.imaging.recipe import Recipe

SPACE_NEEDED = 1500 << 20
DISK_FULL_CURE = (
    "Free some space (`slxc prune` may help), or point SLXC_CACHE_DIR and TMPDIR at a larger disk."
)
_PACKAGES = {
    "mmdebstrap": "mmdebstrap",
    "tar2sqfs": "squashfs-tools-ng",
    "newuidmap": "uidmap",
    "gpg": "gpg",
}
_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def check_host(recipe: Recipe, folders: Iterable[Path]) -> None:
    _check_tools(recipe)
    _check_keyring()
    if os.geteuid() != 0:
        _check_subordinate_ids()
    for folder in folders:
        free = shutil.disk_usage(folder).free
        if free < SPACE_NEEDED:
            raise SlxcError(
                f"not enough disk space to build the {recipe.name} image",
                details=f"{folder} has {free >> 20} MiB free and needs {SPACE_NEEDED >> 20} MiB",
                cure=DISK_FULL_CURE,
            )


def _check_tools(recipe: Recipe) -> None:
    tools = ["mmdebstrap"]
    if any(each.format == "squashfs" for each in [recipe, *dict(recipe.include).values()]):
        tools.append("tar2sqfs")
    if os.geteuid() != 0:
        tools.append("newuidmap")
    tools.append("gpg")  # by which mmdebstrap finds Debian's keys on another distribution
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        packages = " ".join(_PACKAGES[tool] for tool in missing)
        raise SlxcError(
            f"building the {recipe.name} image needs {' and '.join(missing)}",
            cure=f"Install with: sudo apt-get install {packages}",
        )


def _check_keyring() -> None:
    if not _KEYRING.exists():
        raise SlxcError(
            "building an image needs Debian's signing keys",
            cure="Install with: sudo apt-get install debian-archive-keyring",
        )


def _check_subordinate_ids() -> None:
    user, ranges = getpass.getuser(), Path("/etc/subuid")
    lines = ranges.read_text(encoding="utf-8").splitlines() if ranges.exists() else []
    if not any(line.split(":")[0] in (user, str(os.geteuid())) for line in lines):
        span = "1000000-1065535"
        raise SlxcError(
            f"building an image without root needs subordinate ids, and {user} has none",
            cure=f"Add some: sudo usermod --add-subuids {span} --add-subgids {span} {user}",
        )
