"""What each kind of layer is made from. Its digest is a hash of just that."""

import shlex
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from slxc import paths
from slxc.archive import Entry, digest, entries_of

SCRIPTS = Path(__file__).with_name("scripts")
_FOR_ANY_PACKAGES = "packages"


@dataclass(frozen=True)
class Debian:
    """Its essential packages and apt."""

    suite: str
    architecture: str
    depth, distribution, installer = 1, "apt", "apt"

    @property
    def name(self) -> str:
        return f"debian-{self.suite}"

    @cached_property
    def digest(self) -> str:
        return digest(scripts("bootstrap"), self.suite, self.architecture)


@dataclass(frozen=True)
class OwnSlurm:
    prefix: str
    version: str


@dataclass(frozen=True)
class BaseImage:
    """A user's image in Docker, in place of a new Debian."""

    reference: str
    id: str
    architecture: str
    distribution: str = "apt"
    """One of scripts/distributions."""
    has_installer: bool = True
    present: frozenset[str] = frozenset()
    """Those of images/packages.toml that it has."""
    slurm: OwnSlurm | None = None
    name, depth = "base-image", 1

    @property
    def installer(self) -> str:
        return self.distribution if self.has_installer else "none"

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
    samples: tuple[str, ...]
    """The recipes of the images that come with it. They are layers of their own."""
    slurm_source: str | None = None
    """The version whose source its scripts get."""
    toolbox: "PackageLayer | None" = None
    """The layer whose programs it gets."""

    @property
    def depth(self) -> int:
        return self.parent.depth + 1

    @cached_property
    def digest(self) -> str:
        files = [*scripts("in-root"), *build_scripts(self), *self.files]
        given = self.slurm_source or "", self.toolbox.digest if self.toolbox else ""
        return digest(files, self.parent.digest, *given, *self.packages)


Root = Debian | BaseImage
Layer = Root | PackageLayer


def chain(top: Layer) -> list[Layer]:
    """From the lowest up to that one."""
    return [*chain(top.parent), top] if isinstance(top, PackageLayer) else [top]


def root_of(top: Layer) -> Root:
    return root_of(top.parent) if isinstance(top, PackageLayer) else top


def layer_on(
    parent: Layer, name: str, packages: Sequence[str], variables: Mapping[str, str]
) -> PackageLayer:
    """`packages` are all that it installs. Its scripts get the variables."""
    folder, table = _folder_for(name), _table_of(name)
    files = [each for each in _files(folder, "/") if each.path != "/layer.toml"]
    files += _files(folder_of(table["files_of"]) / "root", "/root") if "files_of" in table else []
    variables = {"INSTALLER": root_of(parent).installer, **variables}
    lines = "".join(f"{key}={shlex.quote(value)}\n" for key, value in variables.items())
    files.append(Entry("/variables", lines.encode()))
    samples = tuple(table.get("samples", ()))
    return PackageLayer(parent, name, tuple(packages), tuple(files), samples)


def packages_of(name: str) -> tuple[str, ...]:
    """Those that a layer always has."""
    return tuple(_table_of(name).get("packages", ()))


def build_scripts(layer: Layer) -> list[Entry]:
    distribution = SCRIPTS / "distributions" / root_of(layer).distribution
    return [*scripts("add-layers", "changes", "find-python"), Entry("/distribution", distribution)]


def _folder_for(name: str) -> Path:
    return folder_of(name) if folder_of(name).is_dir() else folder_of(_FOR_ANY_PACKAGES)


def _table_of(name: str) -> dict[str, Any]:
    return tomllib.loads((_folder_for(name) / "layer.toml").read_text(encoding="utf-8"))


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
