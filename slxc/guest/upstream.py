"""Installs builds of NVIDIA's pyxis and enroot that the user supplied."""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from slxc.guest.enroot.hooks import EXTRA
from slxc.guest.spank import SpankError


def install_pyxis(folder: Path, plugins: Path) -> Path:
    _unpack_packages(folder)
    libraries = [*folder.glob("*.so"), *folder.rglob("spank_pyxis.so")]
    if not libraries:
        raise SpankError("the package in [pyxis] source has no spank_pyxis.so")
    return Path(shutil.copyfile(libraries[0], plugins / "spank_pyxis.so"))


def install_enroot(folder: Path) -> Iterator[Path]:
    _unpack_packages(folder)
    if not (folder / "usr/bin/enroot").exists():
        raise SpankError(
            "the packages in [enroot] source have no /usr/bin/enroot; add the main one"
        )
    for file in sorted(folder.rglob("*")):
        if not file.is_dir():
            (target := "/" / file.relative_to(folder)).parent.mkdir(parents=True, exist_ok=True)
            yield Path(shutil.copy(file, target, follow_symlinks=False))
    (hooks := Path("/etc/enroot/hooks.d")).mkdir(parents=True, exist_ok=True)
    for hook in EXTRA:
        if (script := Path(f"/usr/share/enroot/hooks.d/{hook}.sh")).exists():
            yield Path(shutil.copy(script, hooks))
    yield _restore_finds_order()


def _restore_finds_order() -> Path:
    """`enroot export` fails at any mount point unless find reorders its tests, as before 4.10."""
    wrapper = Path("/usr/local/bin/find")
    wrapper.write_text('#!/bin/sh\nexec /usr/bin/find -O2 "$@"\n', encoding="utf-8")
    wrapper.chmod(0o755)
    return wrapper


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
