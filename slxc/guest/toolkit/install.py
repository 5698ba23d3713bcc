"""The launchers. The host program links into /usr/bin those that a node should have."""

import sys

from slxc.guest.gpu import TOOLKIT_MARK
from slxc.guest.toolkit.runtime import HOOK

_LIBRARY, _FOLDER = "/opt/slxc/lib", "/opt/slxc/bin"
_PROGRAMS = {
    "nvidia-container-cli": ("toolkit.container_cli", "main()"),
    "nvidia-container-runtime": ("toolkit.runtime", "main(needs_hook=False)"),
    "runc-with-gpus": ("toolkit.runtime", "main(needs_hook=True)"),
    HOOK: ("toolkit.runtime", "refuse_as_hook()"),
    "condor-docker": ("toolkit.condor_wrapper", "main()"),
    "slurm-command": ("commands", "main()"),
    "delay-files": ("delayed_files", "main()"),
    "pack": ("pack", "main()"),
}


def toolkit_files() -> dict[str, str]:
    """Each path with its text."""
    header = f"#!{sys.executable} -IS\n{TOOLKIT_MARK}\n"
    return {
        f"{_FOLDER}/{name}": header + _program(_LIBRARY, *entry)
        for name, entry in _PROGRAMS.items()
    }


def _program(library: str, module: str, call: str) -> str:
    return (
        f'import sys\nsys.path.insert(0, "{library}")\n'
        f"import slxc.guest.{module} as program\nsys.exit(program.{call})\n"
    )
