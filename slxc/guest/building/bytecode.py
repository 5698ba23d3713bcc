"""Adds slxc's guest code to a build, compiled."""

import py_compile
from collections.abc import Iterable
from importlib.util import cache_from_source
from pathlib import Path

from slxc.guest.building.shim import LIBRARY
from slxc.guest.building.stage import Stage
from slxc.guest.spank import SpankError


def add_library(stage: Stage, sources: Iterable[Path]) -> None:
    root = LIBRARY / "slxc/__init__.py"
    stage.copy(root)
    _compile(root, stage.place(cache_from_source(str(root))))
    files = (file for each in sources for file in [each, *each.rglob("*")] if file.is_file())
    for file in (each for each in files if "simulated" not in each.parts):  # which is all C
        stage.copy(file)
        if file.suffix == ".py":
            module = ".".join(file.relative_to(LIBRARY).with_suffix("").parts)
            _compile(
                file, stage.place(LIBRARY / f"bytecode/{module.removesuffix('.__init__')}.pyc")
            )


def _compile(source: Path, bytecode: Path) -> None:
    # Checked by hash, because a timestamp misses an edit within the same second.
    by_hash = py_compile.PycInvalidationMode.CHECKED_HASH
    try:
        py_compile.compile(str(source), str(bytecode), doraise=True, invalidation_mode=by_hash)
    except py_compile.PyCompileError as error:
        raise SpankError(error.msg) from None
