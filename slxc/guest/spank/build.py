"""Compiles the shim for one plugin, against this machine's Slurm and Python."""

import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from slxc.guest.spank.bridge import plugin_class
from slxc.guest.spank.plugin import Plugin

_SHIM = Path(__file__).with_name("shim.c")
_LIBRARY_PATH = Path(__file__).parents[3]


def build_shim(name: str, source: str, folder: Path, *, with_epilog: bool = True) -> Path:
    """Write spank_NAME.so for `source`, which is a module's name or a file's path."""
    libpython = sysconfig.get_config_var("INSTSONAME")
    texts = {
        "PLUGIN_NAME": name,
        "PLUGIN_SOURCE": source,
        "LIBRARY_PATH": str(_LIBRARY_PATH),
        "PYTHON_PROGRAM": sys.executable,
        "PYTHON_LIBRARY": libpython,
    }
    plugin = plugin_class(source)
    optional = ["job_prolog", "job_epilog"] if with_epilog else ["job_prolog"]
    overridden = [each for each in optional if getattr(plugin, each) is not getattr(Plugin, each)]

    library = folder / f"spank_{name}.so"
    command = [
        *("cc", "-shared", "-fPIC", "-O2", "-Wall", "-Wextra", "-o", str(library), str(_SHIM)),
        f"-I{sysconfig.get_path('include')}",
        *(f"-D{macro}={json.dumps(text, ensure_ascii=False)}" for macro, text in texts.items()),
        *(f"-DWITH_{each.upper()}" for each in overridden),
        # Slurm unloads and reloads plugins, which an interpreter does not survive.
        "-Wl,-z,nodelete",
        f"-l:{libpython}",
    ]
    subprocess.run(command, check=True)
    return library
