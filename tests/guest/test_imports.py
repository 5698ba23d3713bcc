"""Guest code starts for every step, so what it imports is part of its behaviour."""

import subprocess
import sys
from pathlib import Path

import pytest

import slxc

SLOW = {
    "typing",
    "re",
    "enum",
    "pathlib",
    "subprocess",
    "dataclasses",
    "contextlib",
    "json",
    "socket",
}


def imported_by(modules):
    library = str(Path(slxc.__file__).parents[1])
    code = f"import sys; sys.path.append({library!r}); import {modules}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-ISc", code], text=True).split())


@pytest.mark.parametrize(
    "module", ["spank.bridge", "pyxis.step", "pyxis.epilog", "enroot.importing", "enroot.cli"]
)
def test_usual_paths_need_no_slow_or_foreign_module(module):
    assert not imported_by(f"slxc.guest.{module}") & SLOW


def test_step_with_a_container_does_without_collections():
    assert "collections" not in imported_by("slxc.guest.pyxis.step")


def test_step_without_a_container_does_not_load_the_runtime():
    assert "slxc.guest.enroot" not in imported_by("slxc.guest.pyxis.plugin")
