"""The host's folders that nodes see: [[mounts]], and with [host] the project and its Python."""

import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from slxc.spec import ClusterSpec
from slxc.spec.site import Host, Mount

_SYSTEM = Path("/usr")


@dataclass(frozen=True)
class SharedFolder:
    source: Path
    target: str
    kind: Literal["writable", "readonly", "direct"]
    """The last is read-only too. It keeps the host's owners, and so its disk's speed."""


def shared_folders(spec: ClusterSpec, node: str) -> dict[str, SharedFolder]:
    """By where the engine mounts each. Outer ones come first."""
    mounts = [Mount(source=spec.host.project)] if spec.host else []
    folders = [
        SharedFolder(
            each.source.resolve(), each.destination, "readonly" if each.readonly else "writable"
        )
        for each in (*mounts, *spec.mounts)
        if each.goes_to(node)
    ]
    if spec.host:
        paths = dict.fromkeys(path for each in _pythons(spec.host) for path in _parts_of(each))
        folders += [SharedFolder(path.resolve(), str(path), "direct") for path in paths]
    folders.sort(key=lambda each: each.target.count("/"))
    return {f"/opt/slxc/host/folder-{index}": each for index, each in enumerate(folders)}


def system_pythons(host: Host) -> dict[str, str]:
    """Each virtual environment that is built on the system's Python, with that program."""
    return {
        str(python.parents[1]): str(python.resolve())
        for python in _pythons(host)
        if _is_environment(python) and python.resolve().parents[1] == _SYSTEM
    }


def _pythons(host: Host) -> list[Path]:
    """The one that was named, or else each that the project's tests may run on."""
    if host.python:
        return [host.python.parent.resolve() / host.python.name]
    homes = [os.environ.get("VIRTUAL_ENV"), os.environ.get("CONDA_PREFIX"), host.project / ".venv"]
    found = [Path(home, "bin/python") for home in homes if home]
    return [each for each in [*found, Path(sys.executable)] if each.is_file()]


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
