"""The variables from which enroot works out its paths. They reach it even if --export drops them.

Otherwise a step would look for a named container in another place than the step that made it.
"""

import os

from slxc.guest.spank import Spank

_PREFIX = "SLURM_PYXIS_CARRIED_"  # Slurm exports whatever starts with SLURM_
_OF_DEFAULTS = ("HOME", "XDG_RUNTIME_DIR", "XDG_DATA_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")
_CONFIG = "/etc/enroot/enroot.conf"


def path_variables() -> set[str]:
    """Those of enroot's defaults, and those that this node's enroot.conf names for a path."""
    names = set(_OF_DEFAULTS)
    for line in _configuration():
        key = line.replace("=", " ").split()[:1]
        for rest in line.split("$")[1:] if key and key[0].endswith("_PATH") else ():
            rest = rest.removeprefix("{")  # noqa: PLW2901
            ends = (at for at, each in enumerate(f"{rest} ") if not f"_{each}".isidentifier())
            names.add(rest[: next(ends)])
    # Slurm gives each step its own, and the site's settings are not the job's to choose.
    return {each for each in names if each and not each.startswith(("SLURM_", "ENROOT_"))}


def send(spank: Spank) -> None:
    """In srun, sbatch and salloc. A relative --container-save needs PWD."""
    environ = spank.environ()
    for name in environ.keys() & {"PWD", *path_variables()}:
        spank.setenv(_PREFIX + name, environ[name])


def receive(spank: Spank) -> dict[str, str]:
    """In slurmstepd. The job does not see them."""
    sent = {name: value for name, value in spank.environ().items() if name.startswith(_PREFIX)}
    for name in sent:
        spank.unsetenv(name)
    return _of_account(spank.uid) | {
        name.removeprefix(_PREFIX): value for name, value in sent.items()
    }


def _of_account(uid: int) -> dict[str, str]:
    import pwd

    try:
        account = pwd.getpwuid(uid)
    except KeyError:
        return {}  # enroot says so, if it comes to that
    return {"HOME": account.pw_dir, "USER": account.pw_name, "LOGNAME": account.pw_name}


def _configuration() -> list[str]:
    drop_ins = os.listdir(f"{_CONFIG}.d") if os.access(f"{_CONFIG}.d/.", os.R_OK) else []
    lines: list[str] = []
    for path in [_CONFIG, *(f"{_CONFIG}.d/{each}" for each in drop_ins if each.endswith(".conf"))]:
        if os.path.isfile(path) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                lines += os.fsdecode(file.read()).splitlines()
    return lines
