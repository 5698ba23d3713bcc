"""The shell scripts that build a recipe. Each starts in a folder that holds ADDED."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from slxc.imaging.recipe import COMMON_OPTIONS, SQUASHFS_OPTIONS, Recipe

ADDED = "added.tar"
"""The recipe's own files, and the images that it includes."""

_APT = "apt-get -q -o Acquire::Check-Valid-Until=false -o Dpkg::Use-Pty=0"
_BEFORE_APT = """
command -v apt-get >/dev/null ||
    { echo "slxc: base_image has no apt-get. Name one that has."; exit 1; }
export DEBIAN_FRONTEND=noninteractive
printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d  # packages must not start their daemons
chmod +x /usr/sbin/policy-rc.d
"""


@dataclass(frozen=True)
class Build:
    """A script to run in a container."""

    script: str
    added: Path
    result: str | None
    """The file that it leaves in its folder, or None if the result is the container itself."""
    output: Path


def bootstrap(recipe: Recipe, result: str) -> str:
    """Makes a new Debian with mmdebstrap."""
    command = [
        "mmdebstrap",
        "--verbose",
        *COMMON_OPTIONS,
        *(f"--include={package}" for package in recipe.packages),
        # Hooks may run under another uid and not be able to read our files, so each is handed over.
        f"--customize-hook=tar-in {ADDED} /",
        "--customize-hook=" + _customize(recipe, '"$1"'),
        recipe.suite,
        "root.tar",
    ]
    convert = ["tar2sqfs", "--quiet", *SQUASHFS_OPTIONS] if recipe.format == "squashfs" else None
    finish = f"{shlex.join([*convert, result])} <root.tar" if convert else f"mv root.tar {result}"
    return f"{shlex.join(command)}\n{finish}"


def for_container(recipe: Recipe, output: Path) -> Build:
    added = output.parent / ADDED
    if recipe.format == "squashfs":
        tools = _install(("mmdebstrap", "squashfs-tools-ng", "gpg", "debian-archive-keyring"))
        return Build(f"{tools}\n{bootstrap(recipe, 'result')}", added, "result", output)
    steps = [
        _install(recipe.packages),
        f"tar -xf {ADDED} -C / --keep-directory-symlink",
        _customize(recipe, "/"),
        'apt-get clean; rm -r /var/lib/apt/lists/* "$PWD"',
    ]
    return Build("\n".join(steps), added, None, output)


def _install(packages: tuple[str, ...]) -> str:
    install = f"{_APT} install --yes --no-install-recommends {shlex.join(packages)}"
    return f"{_BEFORE_APT}{_APT} update --error-on=any\n{install}"


def _customize(recipe: Recipe, root: str) -> str:
    return f"sh -euc {shlex.quote(recipe.script)} customize.sh {root} {shlex.quote(recipe.variant)}"
