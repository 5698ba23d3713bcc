"""The launchers. The host program links into /usr/bin those that a node should have."""

import sys
from pathlib import Path

from slxc.guest.enroot.gpu_mounts import LIBRARY_PATH, NODE_IN_CONTAINER, PORTABLE_SMI
from slxc.guest.gpu import TOOLKIT_MARK
from slxc.guest.toolkit.runtime import HOOK

_FOLDER = Path(PORTABLE_SMI).parent
_PROGRAMS = {
    "nvidia-smi": ("gpu.smi", "main()"),
    "nvidia-container-cli": ("toolkit.container_cli", "main()"),
    "nvidia-container-runtime": ("toolkit.runtime", "main(needs_hook=False)"),
    "runc-with-gpus": ("toolkit.runtime", "main(needs_hook=True)"),
    HOOK: ("toolkit.runtime", "refuse_as_hook()"),
    "condor-docker": ("toolkit.condor_wrapper", "main()"),
    "slurm-command": ("commands", "main()"),
    "delay-files": ("delayed_files", "main()"),
}


def toolkit_files() -> dict[str, str]:
    """Each path with its text."""
    header = f"#!{sys.executable} -IS\n{TOOLKIT_MARK}\n"
    scripts = {
        f"{_FOLDER}/{name}": header + _program(LIBRARY_PATH, *entry)
        for name, entry in _PROGRAMS.items()
    }
    return scripts | {PORTABLE_SMI: _portable_smi()}


def _program(library: str, module: str, call: str) -> str:
    return (
        f'import sys\nsys.path.insert(0, "{library}")\n'
        f"import slxc.guest.{module} as program\nsys.exit(program.{call})\n"
    )


def _portable_smi() -> str:
    """Through the node's own loader and libraries, so that any image with a shell will do."""
    node, mapped = NODE_IN_CONTAINER, Path("/proc/self/maps").read_text("utf-8").split()
    loader = next(Path(path) for path in mapped if Path(path).name.startswith("ld-linux"))
    return (
        "#!/bin/sh\nunset LD_PRELOAD\n"
        f"exec {node}{loader} --inhibit-cache --library-path {node}{loader.parent} "
        f"{node}{Path(sys.executable).resolve()} -IS -X utf8 -c '\n"
        + _program(node + LIBRARY_PATH, "gpu.smi", f'main("{node}")')
        + '\' "$@"\n'
    )
