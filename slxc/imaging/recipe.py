"""A recipe is a folder: recipe.toml, customize.sh, and under root/ files to add."""

import tomllib
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from slxc import paths
from slxc.archive import Entry, digest, entries_of
from slxc.errors import SlxcError, suggest

# What every image is built with. Part of the hash, like the recipe itself.
COMMON_OPTIONS = (
    "--variant=apt",
    # A snapshot or a caching proxy may serve release files past their expiry date.
    '--aptopt=Acquire::Check-Valid-Until "false"',
    '--aptopt=Acquire::Languages "none"',
    "--dpkgopt=path-exclude=/usr/share/locale/*",
    "--dpkgopt=path-exclude=/usr/share/man/*",
    "--dpkgopt=path-exclude=/usr/share/doc/*",
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
    # An unprivileged unsquashfs fails on device nodes.
    "--skip=output/dev",
    # mmdebstrap copies these from the build host.
    '--customize-hook=rm "$1/etc/hostname" "$1/etc/resolv.conf"',
)
# mmdebstrap's own squashfs is xz, which takes several times as long to unpack.
SQUASHFS_OPTIONS = ("--compressor=zstd", "--comp-extra=level=9")
_SUFFIXES = {"tar": "tar", "squashfs": "sqsh"}


@dataclass(frozen=True)
class BaseImage:
    name: str
    id: str


@dataclass(frozen=True)
class Recipe:
    folder: Path
    description: str
    suite: str
    format: str
    packages: tuple[str, ...]
    include: tuple[tuple[str, "Recipe"], ...]
    """Other images, each with the path that it has inside this one."""
    architecture: str
    variant: str = ""
    base: BaseImage | None = None
    """What to add the packages to, in place of a new Debian of that suite."""

    @property
    def name(self) -> str:
        return "-".join(filter(None, [self.folder.name, self.variant]))

    @property
    def script(self) -> str:
        return (self.folder / "customize.sh").read_text(encoding="utf-8")

    @cached_property
    def digest(self) -> str:
        included = [recipe.digest for _, recipe in self.include]
        options = COMMON_OPTIONS + SQUASHFS_OPTIONS
        facts = [self.architecture, self.base.id if self.base else self.suite, *self.packages]
        return digest(_files(self.folder), *facts, *options, *included)

    @property
    def file_name(self) -> str:
        return f"{self.name}-{self.digest}.{_SUFFIXES[self.format]}"

    def added_files(self) -> list[Entry]:
        root = self.folder / "root"
        return _files(root) if root.is_dir() else []


def _files(folder: Path) -> list[Entry]:
    """Modes follow from the content, so that the umask of a checkout changes nothing."""
    files = []
    for entry in entries_of(folder, "/"):
        if isinstance(entry.content, Path) and "__pycache__" not in entry.path:
            is_script = entry.content.read_bytes().startswith(b"#!")
            files.append(replace(entry, mode=0o755 if is_script else 0o644))
    return files


def recipes_in(folder: Path, architecture: str) -> list[Recipe]:
    """One for each of its variants."""
    table = tomllib.loads((folder / "recipe.toml").read_text(encoding="utf-8"))
    include = tuple(
        (path, recipes_in(folder.parent / other, architecture)[0])
        for path, other in table.get("include", {}).items()
    )
    return [
        Recipe(
            folder,
            table["description"],
            suite,
            table["format"],
            tuple(table["packages"]),
            include,
            architecture,
            variant,
        )
        for variant, suite in (table.get("variants") or {"": table["suite"]}).items()
    ]


def all_recipes(architecture: str) -> list[Recipe]:
    folders = sorted(path.parent for path in paths.IMAGES.glob("*/recipe.toml"))
    return [recipe for folder in folders for recipe in recipes_in(folder, architecture)]


def load_recipe(name: str, architecture: str) -> Recipe:
    recipes = {recipe.name: recipe for recipe in all_recipes(architecture)}
    if name not in recipes:
        raise SlxcError(f"there is no image recipe {name!r}", cure=suggest(name, recipes))
    return recipes[name]
