"""Unpacks builds of NVIDIA's pyxis and enroot that the user supplied."""

import shutil
import subprocess
from pathlib import Path

from slxc.guest.building.stage import Stage
from slxc.guest.enroot.hooks import EXTRA
from slxc.guest.spank import SpankError

# `enroot export` fails at any mount point unless find reorders its tests, as before 4.10.
_FIND = {"/usr/local/bin/find": '#!/bin/sh\nexec /usr/bin/find -O2 "$@"\n'}


def add_pyxis(folder: Path, library: Path) -> None:
    _unpack_packages(folder)
    libraries = [*folder.glob("*.so"), *folder.rglob("spank_pyxis.so")]
    if not libraries:
        raise SpankError("the package in [pyxis] source has no spank_pyxis.so")
    shutil.copyfile(libraries[0], library)


def add_enroot(stage: Stage, folder: Path) -> None:
    _unpack_packages(folder)
    if not (folder / "usr/bin/enroot").exists():
        raise SpankError(
            "the packages in [enroot] source have no /usr/bin/enroot; add the main one"
        )
    for file in sorted(folder.rglob("*")):
        if not file.is_dir():
            stage.copy(file, "/" / file.relative_to(folder))
    for hook in EXTRA:
        if (script := folder / f"usr/share/enroot/hooks.d/{hook}.sh").exists():
            shutil.copy(script, stage.place(f"/etc/enroot/hooks.d/{script.name}"))
    stage.write(_FIND)


def _unpack_packages(folder: Path) -> None:
    """Not with `dpkg -i`: the node image already has what they depend on."""
    packages = sorted(folder.glob("*.deb"))
    if len([each for each in packages if "+caps" not in each.name]) > 1:
        names = ", ".join(each.name for each in packages)
        raise SpankError(f"source has several builds ({names}); name one .deb")
    for package in packages:
        if subprocess.run(["dpkg-deb", "--extract", package, folder]).returncode != 0:
            raise SpankError(f"{package.name} is not a whole Debian package")
        package.unlink()
