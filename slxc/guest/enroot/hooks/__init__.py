"""Runs hooks.d.

A stock hook is a small script there, so that a site can remove, link or reorder it as usual. But
starting a program for each is most of what enroot's start costs, so we recognise those scripts
and call their functions instead.
"""

import os

from slxc.guest.enroot import EnrootError, files
from slxc.guest.enroot.assembly import Assembly
from slxc.guest.enroot.hooks import accounts, mellanox, nvidia, slurm, system
from slxc.guest.tracing import Phase

STANDARD = {
    "10-aptfix": system.let_apt_stay_root,
    "10-cgroups": system.show_own_cgroups,
    "10-devices": system.restrict_devices,
    "10-home": system.mount_home,
    "10-localtime": system.copy_time_zone,
    "10-shadow": accounts.add_accounts,
    "98-nvidia": nvidia.add_gpus,
    "99-mellanox": mellanox.show_devices,
}
EXTRA = {"50-slurm-pmi": slurm.pass_pmi, "50-slurm-pytorch": slurm.set_up_pytorch}
"""NVIDIA's packages leave these off, and pyxis's set-up guide turns them on."""
OPTIONAL = {"50-mig-config": nvidia.allow_mig_config, "50-sharp": slurm.set_up_sharp}
STOCK = STANDARD | EXTRA | OPTIONAL


def script_for(name: str) -> str:
    return f'#!/bin/sh\nexec enroot-hook {name} "$@"\n'


_BY_SCRIPT = {script_for(name): hook for name, hook in STOCK.items()}
_LONGEST_SCRIPT = max(map(len, _BY_SCRIPT))


def run_hooks(container: Assembly) -> None:
    for path in container.settings.config_files("hooks.d", ".sh"):
        if not (os.path.isfile(path) and os.access(path, os.X_OK)):
            continue
        is_small = os.path.getsize(path) <= _LONGEST_SCRIPT
        with Phase(f"hook {os.path.basename(path)}"):
            if is_small and (hook := _BY_SCRIPT.get(files.read(path))):
                hook(container)
            else:
                _run_program(path, container)


def _run_program(path: str, container: Assembly) -> None:
    container.write_hook_files()
    if status := container.run_hook([path]):
        raise EnrootError(f"{path} exited with return code {status}")
    container.read_hook_files()
