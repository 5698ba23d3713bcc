"""NVIDIA's own pyxis and enroot, where the spec names them."""

import os
import shutil
from pathlib import Path
from urllib.request import urlopen

from slxc.archive import Entry, entries_of
from slxc.backends import Backend
from slxc.cache import cached
from slxc.errors import SlxcError
from slxc.progress import Progress
from slxc.spec import ClusterSpec

UPSTREAM = "/opt/slxc/upstream"

_RELEASES = "https://github.com/NVIDIA/enroot/releases/download"
_DEBIAN_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def upstream_builds(
    spec: ClusterSpec, backend: Backend, progress: Progress
) -> dict[str, list[Entry]]:
    """For pyxis and for enroot, the files to put in a folder of that name under UPSTREAM."""
    enroot = spec.enroot.source
    if spec.enroot.version:
        enroot = _release(spec.enroot.version, backend.host_facts().architecture, progress)
    return {
        part: _entries(source, part)
        for part, source in {"pyxis": spec.pyxis.source, "enroot": enroot}.items()
        if isinstance(source, Path)
    }


def _entries(source: Path, part: str) -> list[Entry]:
    if source.is_file():
        return [Entry(f"{UPSTREAM}/{part}/{source.name}", source)]
    if packages := sorted(source.glob(f"{part}*.deb")):
        return [entry for package in packages for entry in _entries(package, part)]
    return [
        entry
        for folder in ("usr", "etc")
        if (source / folder).is_dir()
        for entry in entries_of(source / folder, f"{UPSTREAM}/{part}/{folder}")
    ]


def _release(version: str, architecture: str, progress: Progress) -> Path:
    name = f"enroot_{version}-1_{_DEBIAN_ARCHITECTURES.get(architecture)}.deb"
    url = f"{os.environ.get('SLXC_ENROOT_RELEASES') or _RELEASES}/v{version}/{name}"

    def download(path: Path) -> None:
        progress.step(f"Downloading enroot {version}")
        try:
            with urlopen(url, timeout=30) as answer, path.open("wb") as file:
                shutil.copyfileobj(answer, file)
                if answer.length:
                    raise ConnectionError("the download broke off")
        except (OSError, ValueError) as error:
            raise SlxcError(
                f"cannot download enroot {version}",
                details=f"{url}: {error}",
                cure="Check the version, or download the .deb and name it in [enroot] source.",
            ) from None

    return cached(name, download, progress)
