"""Lays out the built-in runtime where NVIDIA's packages put enroot."""

import sys
from collections.abc import Iterator
from pathlib import Path

from slxc.guest.enroot import LAUNCHER_MARK
from slxc.guest.enroot.hooks import EXTRA, STANDARD, script_for

_DATA = Path(__file__).with_name("data")
_LIBRARY_PATH = Path(__file__).parents[3]
_FOLDERS = {
    ".fstab": "/etc/enroot/mounts.d",
    ".env": "/etc/enroot/environ.d",
    ".sh": "/usr/lib/enroot",
}


def install_enroot() -> Iterator[Path]:
    for program in ("enroot", "enroot-mount", "enroot-hook"):
        yield _write(f"/usr/bin/{program}", _launcher(program), 0o755)
    for file in _DATA.iterdir():
        yield _write(f"{_FOLDERS[file.suffix]}/{file.name}", file.read_text("utf-8"), 0o644)
    for name in STANDARD:
        yield _write(f"/etc/enroot/hooks.d/{name}.sh", script_for(name), 0o755)
    # pyxis's set-up guide turns the extras on.
    for name in EXTRA:
        yield _write(f"/usr/share/enroot/hooks.d/{name}.sh", script_for(name), 0o755)
        yield _write(f"/etc/enroot/hooks.d/{name}.sh", script_for(name), 0o755)


def _launcher(program: str) -> str:
    return (
        f"#!{sys.executable} -IS\n"
        f"{LAUNCHER_MARK}\n"
        "import sys\n\n"
        f"sys.path.insert(0, {str(_LIBRARY_PATH)!r})\n"
        "from slxc.guest.enroot.cli import main\n\n"
        f"sys.exit(main({program!r}))\n"
    )


def _write(path: str, text: str, mode: int) -> Path:
    file = Path(path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text, "utf-8")
    file.chmod(mode)
    return file
