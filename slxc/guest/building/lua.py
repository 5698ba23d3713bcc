"""Plugins in Lua."""

import os
import re
import subprocess
from argparse import Namespace
from pathlib import Path

from slxc.guest.building.stage import Stage
from slxc.guest.spank import SpankError

_FUNCTIONS = {
    "job_submit": ("slurm_job_submit", "slurm_job_modify"),
    "cli_filter": ("slurm_cli_setup_defaults", "slurm_cli_pre_submit", "slurm_cli_post_submit"),
}
_SLURMS = Path("/etc/slurm")


def build(stage: Stage, choices: Namespace) -> None:
    """Slurm does not start, or accepts no job, with a script that it cannot load."""
    source, name = Path(choices.source), Path(f"{choices.type}.lua")
    script = source / name if source.is_dir() else source
    words = set(re.findall(rb"\w+", _add_checked(stage, script, name)))
    missing = [each for each in _FUNCTIONS[choices.type] if each.encode() not in words]
    if missing and not words & {b"require", b"dofile", b"loadfile"}:
        raise SpankError(f"Slurm needs {script.name} to define {' and '.join(missing)}")
    # Beside the script, where sites keep them, and where `require` looks unasked.
    modules = [each.relative_to(source) for each in sorted(source.rglob("*.lua"))]
    search_path = _search_path() if modules else Path()
    for module in (each for each in modules if str(each.with_suffix("")) not in _FUNCTIONS):
        _add_checked(stage, source / module, module)
        stage.place(search_path / module).symlink_to(_SLURMS / module)


def _add_checked(stage: Stage, source: Path, name: Path) -> bytes:
    stage.place(_SLURMS / name).write_bytes(
        text := source.read_bytes().removeprefix(b"\xef\xbb\xbf")
    )
    if subprocess.run(["luac5.1", "-p", "--", name], cwd=stage.place(_SLURMS)).returncode != 0:
        raise SpankError(f"{source.name} is not valid Lua")
    return text


def _search_path() -> Path:
    lua = "lua5.1" if os.path.exists("/usr/bin/lua5.1") else "lua"
    patterns = subprocess.check_output([lua, "-e", "print(package.path)"], text=True).split(";")
    return Path(next(each for each in patterns if each.startswith("/"))).parent
