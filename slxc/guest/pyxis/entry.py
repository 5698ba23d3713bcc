"""Moves a task's own process into the container."""

import os

from slxc.guest.enroot import EnrootError, describe, namespaces, seccomp
from slxc.guest.pyxis import task_gpus
from slxc.guest.pyxis.meeting import Doorway
from slxc.guest.pyxis.options import Options
from slxc.guest.spank import Spank, SpankError

_HOST_LOCALE = ("LANG", "LANGUAGE", "LC_ALL")
_NAMESPACE_TITLES = {"net": "network", "ipc": "IPC", "uts": "UTS"}


def enter(spank: Spank, doorway: Doorway, options: Options) -> None:
    """Afterwards the host's files are out of reach, so nothing can be imported."""
    foreign = namespaces.foreign(doorway.namespaces)
    for kind in options.unshare:
        if kind not in foreign:
            raise SpankError(
                f"error: --container-unshare={kind} requested but the container is not in a "
                f"separate {_NAMESPACE_TITLES[kind]} namespace\ncouldn't get container namespaces"
            )
    job = spank.environ()
    _set_environment(spank, job, task_environment(job, doorway.environ, options.env))
    _join(foreign, task_gpus.wanted_by(doorway.environ | job))

    directory = options.workdir or doorway.directory
    try:
        os.chdir(directory)
    except OSError as error:
        raise SpankError(f"couldn't chdir to {directory}: {error.strerror}") from None
    try:
        if "user" in foreign:  # real root, in privileged mode, needs no pretence
            seccomp.install()
    except OSError as error:
        raise SpankError(f"seccomp filter failed: {error.strerror}") from None


def task_environment(job: dict[str, str], image: dict[str, str], kept: list[str]) -> dict[str, str]:
    """The image's variables win over the job's, except for those that the user wants kept."""
    environ = {
        name: value for name, value in job.items() if name in kept or name not in _HOST_LOCALE
    }
    environ |= {name: value for name, value in image.items() if not (name in kept and name in job)}
    if "PYTORCH_VERSION" in environ:
        for name, source in (("RANK", "SLURM_PROCID"), ("LOCAL_RANK", "SLURM_LOCALID")):
            if source not in environ:
                raise SpankError(f"couldn't set {name}: {source} is not set")
            environ[name] = environ[source]
    return environ


def _join(foreign: dict[str, int], gpus: list[str]) -> None:
    try:
        namespaces.join({kind: foreign[kind] for kind in foreign if kind == "user"})
        mounts = task_gpus.pick_up(gpus)
        namespaces.join({kind: foreign[kind] for kind in foreign if kind != "user"})
        task_gpus.put_down(mounts)
    except EnrootError as error:
        raise SpankError(str(error)) from None
    except OSError as error:
        raise SpankError(f"couldn't add the task's GPUs: {describe(error)}") from None


def _set_environment(spank: Spank, job: dict[str, str], wanted: dict[str, str]) -> None:
    for name in job.keys() - wanted.keys():
        spank.unsetenv(name)
    for name, value in wanted.items():
        if job.get(name) != value:
            spank.setenv(name, value)
