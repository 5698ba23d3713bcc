"""NVIDIA's own pyxis and enroot, where the spec names them."""

import os
from pathlib import Path

from slxc.architectures import debian_name
from slxc.archive import Entry, entries_of
from slxc.backends import Backend
from slxc.cache import cached
from slxc.downloading import download
from slxc.progress import Progress
from slxc.spec.tables import Enroot

_RELEASES = "https://github.com/NVIDIA/enroot/releases/download"


def upstream_pyxis(source: Path, folder: str) -> list[Entry]:
    return [Entry(f"{folder}/{source.name}", source)]


def upstream_enroot(
    enroot: Enroot, folder: str, backend: Backend, progress: Progress
) -> list[Entry]:
    """Nothing for the built-in one."""
    source = enroot.source
    if enroot.version:
        source = _release(enroot.version, backend.host_facts().architecture, progress)
    if not isinstance(source, Path):
        return []
    if packages := [source] if source.is_file() else sorted(source.glob("enroot*.deb")):
        return [Entry(f"{folder}/{package.name}", package) for package in packages]
    return [
        entry
        for name in ("usr", "etc")
        if (source / name).is_dir()
        for entry in entries_of(source / name, f"{folder}/{name}")
    ]


def release_name(version: str, architecture: str) -> str:
    return f"enroot_{version}-1_{debian_name(architecture)}.deb"


def _release(version: str, architecture: str, progress: Progress) -> Path:
    name = release_name(version, architecture)
    url = f"{os.environ.get('SLXC_ENROOT_RELEASES') or _RELEASES}/v{version}/{name}"

    def make(path: Path) -> None:
        progress.step(f"Downloading enroot {version}")
        cure = "Check the version, or download the .deb and name it in [enroot] source."
        with path.open("wb") as file:
            download(url, file, what=f"enroot {version}", cure=cure)

    return cached(name, make, progress)
