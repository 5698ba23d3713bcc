"""Compiles slxc's own C, against this machine's Slurm and Python."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from hashlib import sha256
from pathlib import Path

from slxc.guest.spank import SpankError

LIBRARY = Path(__file__).parents[3]
GUEST = LIBRARY / "slxc/guest"
C_SOURCES = GUEST / "spank"
_COMPILED = Path("/var/cache/slxc")
_IN_NODES = Path("/opt/slxc/lib")
_FROM_SOURCE = ("/usr/local/src/slurm-build", "/usr/local/src/slurm")
_FROM_PACKAGES = ("/usr/src/slurm",)


def build_shim(
    kind: str, name: str, source: str, library: Path, texts: Mapping[str, str], *options: str
) -> None:
    """Each kind's shim.c lists its further macros."""
    common = {
        "PLUGIN_NAME": name,
        "PLUGIN_SOURCE": source,
        "LIBRARY_PATH": str(LIBRARY),
        "PYTHON_PROGRAM": sys.executable,
        "PYTHON_LIBRARY": sysconfig.get_config_var("INSTSONAME"),
    }
    # Slurm unloads and reloads plugins, which an interpreter does not survive.
    options = (f"-I{sysconfig.get_path('include')}", "-Wl,-z,nodelete", *options)
    compile_ours(GUEST / kind / "shim.c", library, {**common, **texts}, options)


def starter_of(module: str) -> str:
    """For `python -c`."""
    return f"import sys; sys.path.insert(0, {str(LIBRARY)!r}); from {module} import main; main()"


def compile_ours(
    file: Path, library: Path, texts: Mapping[str, str], options: Sequence[str]
) -> None:
    command = [
        *("cc", "-shared", "-fPIC", "-O2", "-Wall", "-Wextra", str(file), *options),
        *(["-DIN_SLXC"] if LIBRARY == _IN_NODES else []),
        *(f"-D{macro}={json.dumps(text, ensure_ascii=False)}" for macro, text in texts.items()),
    ]
    headers = [*sorted({*C_SOURCES.glob("*.h"), *file.parent.glob("*.h")}), *_slurm_headers()]
    compiled(command, [file, *headers], library)


def compiled(command: Sequence[str], inputs: Sequence[Path], output: Path) -> None:
    """Most saves change nothing that it is made from, so the last result is kept."""
    contents = [each.read_bytes() for each in inputs]
    kept = _COMPILED / sha256(repr((command, contents)).encode()).hexdigest()
    if not kept.exists():
        _COMPILED.mkdir(exist_ok=True)
        if subprocess.run([*command, "-o", kept.with_suffix(".new")]).returncode != 0:
            raise SpankError(f"{output.name} does not compile")
        kept.with_suffix(".new").rename(kept)
    shutil.copy(kept, output)


def internal_headers() -> Sequence[str]:
    """The folders of those that only Slurm's source has."""
    return _FROM_SOURCE if os.path.exists(_FROM_SOURCE[0]) else _FROM_PACKAGES


def slurms_plugin_folder() -> Path:
    folders = ("local/lib/slurm", "lib/*/slurm*", "lib64/slurm")
    plugins = (
        file for each in folders for file in Path("/usr").glob(f"{each}/select_cons_tres.so")
    )
    return next(plugins).parent.resolve()


def _slurm_headers() -> list[Path]:
    folders = ("/usr/include/slurm", "/usr/local/include/slurm")
    return sorted(header for folder in folders for header in Path(folder).glob("*.h"))
