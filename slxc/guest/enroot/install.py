"""Lays out the built-in runtime where NVIDIA's packages put enroot."""

import sys
from pathlib import Path

from slxc.guest.enroot import LAUNCHER_MARK
from slxc.guest.enroot.hooks import EXTRA, OPTIONAL, STANDARD, script_for

_DATA = Path(__file__).with_name("data")
_LIBRARY_PATH = Path(__file__).parents[3]
_FOLDERS = {
    ".fstab": "/etc/enroot/mounts.d",
    ".env": "/etc/enroot/environ.d",
    ".sh": "/usr/lib/enroot",
}
_LEFT_OFF = {"30-lxcfs.fstab": "/usr/share/enroot/mounts.d"}


def enroot_files() -> dict[str, str]:
    """Each path with its text."""
    files = {
        f"/usr/bin/{each}": _launcher(each) for each in ("enroot", "enroot-mount", "enroot-hook")
    }
    for file in _DATA.iterdir():
        files[f"{_LEFT_OFF.get(file.name, _FOLDERS[file.suffix])}/{file.name}"] = file.read_text(
            "utf-8"
        )
    files |= {f"/etc/enroot/hooks.d/{name}.sh": script_for(name) for name in STANDARD | EXTRA}
    return files | {
        f"/usr/share/enroot/hooks.d/{name}.sh": script_for(name) for name in EXTRA | OPTIONAL
    }


def _launcher(program: str) -> str:
    return (
        f"#!{sys.executable} -IS\n"
        f"{LAUNCHER_MARK}\n"
        "import sys\n\n"
        f"sys.path.insert(0, {str(_LIBRARY_PATH)!r})\n"
        "from slxc.guest.enroot.cli import main\n\n"
        f"sys.exit(main({program!r}))\n"
    )
