"""The host's folders that nodes see: [[mounts]], and with [host] the project and its Python."""

import json
import os
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.paths import real_home
from slxc.spec import ClusterSpec
from slxc.spec.site import Host, Mount, check_mount_point

_SYSTEM = Path("/usr")
# How a program of macOS begins: for one architecture, or for several.
_MACH_O = (b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")


@dataclass(frozen=True)
class SharedFolder:
    source: Path
    target: str
    kind: Literal["writable", "readonly", "direct"]
    """The last is read-only too. It keeps the host's owners, and so its disk's speed."""


def shared_folders(
    spec: ClusterSpec, node: str, stand_ins: Path | None = None
) -> dict[str, SharedFolder]:
    """By where the engine mounts each. Outer ones come first. `stand_ins` is the record's."""
    mounts = [Mount(source=spec.host.project)] if spec.host else []
    first = spec.first_node_in(node)
    if spec.host and spec.host.home and real_home().resolve() != spec.host.project:
        mounts.append(Mount(source=real_home()))
    folders = [
        SharedFolder(
            each.source.resolve(), each.destination, "readonly" if each.readonly else "writable"
        )
        for each in (*mounts, *spec.mounts)
        if each.goes_to(first)
    ]
    if spec.host:
        mounted = [Path(each.target) for each in folders]
        folders += [
            SharedFolder(path.resolve(), str(path), "direct")
            for path in _python_paths(spec.host, mounted)
        ]
    folders += [SharedFolder(stand_ins, str(stand_ins), "writable")] if stand_ins else []
    folders.sort(key=lambda each: each.target.count("/"))
    for index, folder in enumerate(folders):
        _check_place(folder, folders[:index])
    return {f"{LAYOUT.host_mounts}/folder-{index}": each for index, each in enumerate(folders)}


def system_pythons(host: Host) -> dict[str, str]:
    """Each virtual environment that is built on the system's Python, with that program."""
    return {
        str(python.parents[1]): str(python.resolve())
        for python in _pythons(host)
        if _is_environment(python) and python.resolve().parents[1] == _SYSTEM
    }


def mounted_pythons(host: Host) -> list[Path]:
    """One for each environment or installation, by the path that it has in nodes."""
    found: dict[Path, Path] = {}
    for python in _pythons(host):
        if _is_environment(python):
            found.setdefault(python.parents[1], python)
        else:  # a link in the system's folders is not mounted
            found.setdefault(python.resolve(), python.resolve())
    return list(found.values())


def macos_pythons(host: Host) -> list[Path]:
    """Those that are left out, since no node could run them."""
    return list({each.parent: each for each in _wanted_pythons(host) if _is_mach_o(each)}.values())


def _check_place(folder: SharedFolder, earlier: list[SharedFolder]) -> None:
    """A node would fail to make the mount point, and die before it could say so."""
    around = [each for each in earlier if Path(folder.target).is_relative_to(each.target)]
    if not around:
        return
    outer = around[-1]
    place = outer.source / Path(folder.target).relative_to(outer.target)
    brief = f"cannot mount {folder.source} at {folder.target}"
    if place.exists() and place.is_dir() != folder.source.is_dir():
        raise SlxcError(f"{brief}: {place} is in the way", cure="Give another target.")
    if not place.exists() and outer.kind != "writable":
        raise SlxcError(
            f"{brief}: {outer.target} is read-only, and has no such folder",
            cure=f"Make the folder {place}, or give another target.",
        )


def _python_paths(host: Host, mounted: list[Path]) -> list[Path]:
    """Less those that would make a mount read-only, as an environment at the project's root."""
    pythons = _pythons(host)
    parts = [path for each in pythons for path in _parts_of(each) if path not in mounted]
    for path in sorted({path for each in pythons for path in _editables(each.parents[1])}):
        # The system's own packages would replace the node's.
        if path.is_dir() and not any(map(path.is_relative_to, [*mounted, *parts, _SYSTEM / "lib"])):
            with suppress(ValueError):  # it would hide what the node needs
                check_mount_point(str(path))
                parts.append(path)
    return list(dict.fromkeys(parts))


def _editables(prefix: Path) -> Iterator[Path]:
    """The folders from which an installation imports packages in place."""
    for file in prefix.glob("lib/python*/site-packages/*.pth"):
        for line in os.fsdecode(file.read_bytes()).splitlines():
            if line.strip() and not line.startswith(("#", "import ", "import\t")):
                yield Path(os.path.normpath(file.parent / line.rstrip()))
    # setuptools may write an import hook instead of a path.
    for file in prefix.glob("lib/python*/site-packages/*.dist-info/direct_url.json"):
        origin = json.loads(file.read_bytes())
        if origin.get("dir_info", {}).get("editable"):
            yield Path(unquote(urlsplit(origin["url"]).path))


def _pythons(host: Host) -> list[Path]:
    return [each for each in _wanted_pythons(host) if not _is_mach_o(each)]


def _wanted_pythons(host: Host) -> list[Path]:
    """The one that was named, or else each that the project's tests may run on."""
    if host.python:
        return [host.python.parent.resolve() / host.python.name]
    homes = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), host.project / ".venv"]
    found = [Path(home, "bin/python") for home in homes if home]
    return [each for each in [*found, Path(sys.executable)] if each.is_file()]


def _is_mach_o(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        return file.read(4) in _MACH_O
    return False


def _is_environment(python: Path) -> bool:
    return (python.parents[1] / "pyvenv.cfg").is_file()


def _parts_of(python: Path) -> Iterator[Path]:
    """Every installation on the way from an environment's link to the program itself."""
    for _ in range(10):
        prefix = python.parents[1]
        if prefix not in (Path("/"), _SYSTEM, _SYSTEM / "local"):
            yield prefix
        elif not python.is_symlink() and re.fullmatch(r"python3\.\d+", python.name):
            # The node has a /usr of its own, so bring only what carries this version's number.
            yield from [python, prefix / "lib" / python.name]
            yield from prefix.glob(f"lib/lib{python.name}.so.*")
        if not python.is_symlink():
            return
        python = Path(os.path.normpath(python.parent / python.readlink()))
