"""What each kind of layer is made from. Its digest is a hash of just that."""

import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from slxc import paths
from slxc.archive import Entry, digest, entries_of

SCRIPTS = Path(__file__).with_name("scripts")
_FOR_ANY_PACKAGES = "packages"


@dataclass(frozen=True)
class Debian:
    """Its essential packages and apt."""

    suite: str
    architecture: str
    depth = 1

    @property
    def name(self) -> str:
        return f"debian-{self.suite}"

    @cached_property
    def digest(self) -> str:
        return digest(scripts("bootstrap"), self.suite, self.architecture)


@dataclass(frozen=True)
class BaseImage:
    """A user's image in Docker, in place of a new Debian."""

    reference: str
    id: str
    architecture: str
    name, depth = "base-image", 1

    @cached_property
    def digest(self) -> str:
        return digest([], self.id, self.architecture)


@dataclass(frozen=True)
class PackageLayer:
    """What installing packages, and the files and scripts of a folder, change in its parent."""

    parent: "Layer"
    name: str
    packages: tuple[str, ...]
    files: tuple[Entry, ...]
    """Its scripts, and under /root what it adds."""
    release: str
    """Of the Slurm that it should have."""
    samples: tuple[str, ...]
    """The recipes of the images that come with it. They are layers of their own."""

    @property
    def depth(self) -> int:
        return self.parent.depth + 1

    @cached_property
    def digest(self) -> str:
        files = [*scripts("in-root", "add-layers", "changes"), *self.files]
        return digest(files, self.parent.digest, self.release, *self.packages)


Layer = Debian | BaseImage | PackageLayer


def chain(top: Layer) -> list[Layer]:
    """From the lowest up to that one."""
    return [*chain(top.parent), top] if isinstance(top, PackageLayer) else [top]


def layer_on(parent: Layer, name: str, release: str, packages: tuple[str, ...] = ()) -> Layer:
    folder = folder_of(name) if folder_of(name).is_dir() else folder_of(_FOR_ANY_PACKAGES)
    table = tomllib.loads((folder / "layer.toml").read_text(encoding="utf-8"))
    files = [each for each in _files(folder, "/") if each.path != "/layer.toml"]
    files += _files(folder_of(table["files_of"]) / "root", "/root") if "files_of" in table else []
    packages = (*table.get("packages", ()), *packages)
    samples = tuple(table.get("samples", ()))
    return PackageLayer(parent, name, packages, tuple(files), release, samples)


def folder_of(name: str) -> Path:
    return paths.IMAGES / "layers" / name


def scripts(*names: str) -> list[Entry]:
    return [Entry(f"/{name}", SCRIPTS / name, mode=0o755) for name in names]


def _files(folder: Path, target: str) -> list[Entry]:
    """Modes follow from the content, so that the umask of a checkout changes nothing."""
    files = []
    for entry in entries_of(folder, target):
        if isinstance(entry.content, Path) and "__pycache__" not in entry.path:
            is_script = entry.content.read_bytes().startswith(b"#!")
            files.append(replace(entry, mode=0o755 if is_script else 0o644))
    return files
