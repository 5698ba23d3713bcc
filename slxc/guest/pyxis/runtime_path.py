"""pyxis's folder on the node. Root works in it, so nothing there is taken on trust."""

import os
import stat

from slxc.guest.pyxis.carried import path_variables
from slxc.guest.pyxis.config import Config
from slxc.guest.spank import Spank, SpankError


def make_runtime_path(path: str) -> None:
    _make_folder(path, 0o755, 0, 0, "slurmd: ")


def prepare_for_step(spank: Spank, config: Config, carried: dict[str, str]) -> None:
    _make_folder(f"{config.runtime_path}/{spank.uid}", 0o700, spank.uid, spank.gid, "")
    if config.container_scope == "job":
        _save_path_variables(config.runtime_path, spank.job_id, carried | spank.environ())


def _save_path_variables(runtime_path: str, job_id: int, environ: dict[str, str]) -> None:
    """Tell the epilog, which lacks the job's environment, where this step's containers are."""
    entries = [f"{name}={environ[name]}\0" for name in sorted(path_variables() & environ.keys())]
    step = os.fsencode("".join(["step=\0", *entries, "\0"]))
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
    with open(os.open(_job_file(runtime_path, job_id), flags, 0o600), "r+b") as file:
        if step not in file.read():  # a job may have a million steps, and nearly all are alike
            file.write(step)


def take_path_variables(runtime_path: str, job_id: int) -> list[dict[str, str]]:
    """The distinct path variables of the job's container steps on this node."""
    path = _job_file(runtime_path, job_id)
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
            steps = os.fsdecode(file.read()).split("\0\0")[:-1]
    except FileNotFoundError:
        return []
    os.unlink(path)
    return [dict(entry.split("=", 1) for entry in step.split("\0")[1:]) for step in set(steps)]


def _job_file(runtime_path: str, job_id: int) -> str:
    return f"{runtime_path}/job-{job_id}.{os.uname().nodename}"


def _make_folder(path: str, mode: int, uid: int, gid: int, prefix: str) -> None:
    try:
        try:
            os.mkdir(path, mode)
        except FileExistsError:
            pass
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | (os.O_NOFOLLOW if uid else 0))
    except OSError as error:
        raise SpankError(f"{prefix}couldn't mkdir {path}: {error.strerror}") from None
    try:
        found = os.fstat(folder)
        if found.st_mode & stat.S_ISVTX:
            raise SpankError(f"{prefix}every user may write to {path}; name a folder inside it")
        if found.st_uid not in (0, uid):
            raise SpankError(f"{prefix}{path} belongs to uid {found.st_uid}; remove it")
        if (found.st_uid, stat.S_IMODE(found.st_mode)) != (uid, mode):
            os.fchmod(folder, mode)
            os.fchown(folder, uid, gid)
    finally:
        os.close(folder)
