"""The file's text and the cluster's name. Most commands need no more, and so no pydantic."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from slxc.errors import SlxcError
from slxc.spec.toml_text import first_excess

CONTROLLER, BACKUP, DATABASE, LOGIN = "ctl", "ctl2", "db", "login"
DEFAULT_NAME = "dev"
REGISTRY = "registry.test"
READY_JOB = "slxc-ready"
COMMANDS = (
    *("sacct", "sacctmgr", "salloc", "sattach", "sbatch", "sbcast", "scancel", "scontrol"),
    *("scrontab", "sdiag", "sinfo", "sprio", "squeue", "sreport", "srun", "sshare", "sstat"),
    "strigger",
)
SERVED_FILES = tuple(
    f"/etc/slurm/{name}.conf"
    for name in (
        *("slurm", "acct_gather", "cgroup", "gres", "helpers", "job_container", "mpi", "oci"),
        *("plugstack", "topology"),
    )
)
"""Those that configless nodes fetch from slurmctld."""
_NAMES = "Use up to 40 lower-case letters, digits, - and _, starting with a letter or digit."
DEFAULT_FILE = Path("cluster.toml")
MAX_FILE_SIZE = 64 << 10
# What word processors and web pages put in place of quotes and spaces.
_LOOKALIKES = "\u201c\u201d\u2018\u2019\xa0\u200b\ufeff"


def cluster_name(name: str | None = None, file: Path | None = DEFAULT_FILE) -> str:
    """`name`, else $SLXC_CLUSTER, else the name in ./cluster.toml, else dev.

    The rest of the file is not checked, so that a cluster can be removed while its file is wrong.
    """
    if chosen := chosen_name(name):
        return chosen
    if file is None or not file.exists():
        return DEFAULT_NAME
    name = parse_toml(read_text(file), file).get("name", DEFAULT_NAME)
    try:
        return check_cluster_name(name if isinstance(name, str) else "")
    except ValueError:
        brief = f"cannot use {file}: {shortened(repr(name))} cannot name a cluster"
        raise SlxcError(brief, cure=_NAMES) from None


def chosen_name(name: str | None) -> str | None:
    if name is None:
        name = os.environ.get("SLXC_CLUSTER") or None
    try:
        return None if name is None else check_cluster_name(name)
    except ValueError as error:
        raise SlxcError(f"{error}.") from None


def check_cluster_name(name: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,39}", name):
        raise ValueError(
            f"{shortened(repr(name))} cannot name a cluster. {_NAMES.removesuffix('.')}"
        )
    return name


def is_offline() -> bool:
    return os.environ.get("SLXC_OFFLINE", "").lower() not in ("", "0", "no", "false")


PACK_PREFIX, FIRST_PORT_IN_PACK = "pack-", 20001
"""That of a container's first slurmd. All stay below the ports that Linux hands out."""


def least_patience() -> int:
    text = os.environ.get("SLXC_PATIENCE") or "4"
    if re.fullmatch(r"[1-9][0-9]{4,}", text):
        raise SlxcError("SLXC_PATIENCE is too large", cure="Write at most 9999 seconds.")
    if not re.fullmatch(r"[1-9][0-9]*", text):
        raise SlxcError(f"SLXC_PATIENCE={text} is not a time", cure="Write seconds, such as 60.")
    return int(text)


def shortened(message: str) -> str:
    """Without its middle if it quotes a huge value, so that its cause and cure stay in sight."""
    return message if len(message) <= 600 else f"{message[:300]}...{message[-250:]}"


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_SIZE + 1)
    except UnicodeDecodeError:
        raise SlxcError(f"{path} is not UTF-8 text", cure="Save it as UTF-8.") from None
    except OSError as error:
        raise SlxcError(
            f"cannot read {path}: {error.strerror}",
            cure="Check the path, or write a new file with `slxc init`.",
        ) from None
    if len(text) > MAX_FILE_SIZE:
        raise SlxcError(
            f"{path} is larger than the limit of {MAX_FILE_SIZE >> 10} KiB",
            cure="Keep long scripts and configuration in files, and list them under [[files]].",
        )
    return text


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    if excess := first_excess(text):
        number, cause, cure = excess
        raise SlxcError(f"cannot use {path}", details=f"line {number}: {cause}", cure=cure)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        where = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(where[1]) - 1] if where else ""
        if strays := [f"U+{ord(each):04X}" for each in _LOOKALIKES if each in line]:
            cure = f"Replace {', '.join(strays)} with a plain quote or space."
        else:
            cure = 'Write each key once, as key = value, with text in quotes: memory = "2G".'
        brief = shortened(f"{path} is not valid TOML: {error}")
        raise SlxcError(brief, details=shortened(line), cure=cure) from None
