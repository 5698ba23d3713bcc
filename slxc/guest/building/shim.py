"""Compiles the shim for one plugin, against this machine's Slurm and Python."""

import json
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from slxc.guest.spank import SpankError

LIBRARY = Path(__file__).parents[3]
C_SOURCES = LIBRARY / "slxc/guest/spank"
_COMPILED = Path("/var/cache/slxc")


def build_shim(
    name: str,
    source: str,
    library: Path,
    *,
    exported: Sequence[str],
    omitted: Sequence[str],
    revision: str,
) -> None:
    """The arguments are those that shim.c lists."""
    texts = {
        "PLUGIN_NAME": name,
        "PLUGIN_SOURCE": source,
        "PLUGIN_REVISION": revision,
        "LIBRARY_PATH": str(LIBRARY),
        "PYTHON_PROGRAM": sys.executable,
        "PYTHON_LIBRARY": sysconfig.get_config_var("INSTSONAME"),
        "OMITTED": " ".join(omitted),
    }
    options = [
        f"-I{sysconfig.get_path('include')}",
        *(f"-DWITH_{each.upper()}" for each in exported),
        # Slurm unloads and reloads plugins, which an interpreter does not survive.
        "-Wl,-z,nodelete",
    ]
    compile_ours(C_SOURCES / "shim.c", library, texts, options)


def compile_ours(
    file: Path, library: Path, texts: Mapping[str, str], options: Sequence[str]
) -> None:
    """Most saves change nothing that it is made from, so the last result is kept."""
    command = [
        *("cc", "-shared", "-fPIC", "-O2", "-Wall", "-Wextra", str(file), *options),
        *(f"-D{macro}={json.dumps(text, ensure_ascii=False)}" for macro, text in texts.items()),
    ]
    headers = [*sorted(C_SOURCES.glob("*.h")), *_slurm_headers()]
    inputs = [each.read_bytes() for each in [file, *headers]]
    compiled = _COMPILED / sha256(repr((command, inputs)).encode()).hexdigest()
    if not compiled.exists():
        _COMPILED.mkdir(exist_ok=True)
        if subprocess.run([*command, "-o", compiled.with_suffix(".new")]).returncode != 0:
            raise SpankError(f"{file.name} does not compile")
        compiled.with_suffix(".new").rename(compiled)
    shutil.copy(compiled, library)


def _slurm_headers() -> list[Path]:
    folders = ("/usr/include/slurm", "/usr/local/include/slurm")
    return sorted(header for folder in folders for header in Path(folder).glob("*.h"))
