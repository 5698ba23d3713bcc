"""The kinds of value that cluster.toml holds. Each check's message names the cure."""

import posixpath
import re
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    WithJsonSchema,
)

from slxc.spec import hostlist
from slxc.spec.basics import check_cluster_name

MIN_MEMORY_MIB = 64
SLURM_RELEASES = ("22.05", "24.11", "26.05")
ANY_RELEASE = "any"
"""Whichever one the base image's package sources have."""
_SIZE = r"([0-9]{1,9}(?:\.[0-9]+)?)\s*(?:([kmgtKMGT])[iI]?[bB]?)?"
_RELEASE = rf"[0-9]{{2}}\.[0-9]{{2}}|{ANY_RELEASE}"
_MIB_PER_UNIT = {"": 1, "k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}
# Mounted afresh at every start, which would hide a file put there.
_VOLATILE_FOLDERS = ("/dev", "/proc", "/run", "/sys", "/var/lock", "/var/run")


def _mebibytes(size: object) -> int:
    """As in Slurm, units are binary and a bare number is mebibytes."""
    match = re.fullmatch(_SIZE, str(size).strip().lower())
    if not match:
        raise ValueError(f'{size!r} is not a size. Write a number and a unit: "2G" or "512M"')
    mebibytes = int(float(match[1]) * _MIB_PER_UNIT[match[2] or ""])
    if mebibytes < MIN_MEMORY_MIB:
        raise ValueError(
            f"{size!r} is {mebibytes} MiB, and a node needs {MIN_MEMORY_MIB}. "
            'Write a larger size with its unit: "2G"'
        )
    return mebibytes


def _hostlist(text: str) -> str:
    return hostlist.fold(hostlist.expand(text))


def _host_path(text: object, info: ValidationInfo) -> Path:
    if not isinstance(text, str | Path) or text == "":
        raise ValueError('must be a path in quotes, such as "./prolog.d"')
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    path = (folder / posixpath.expanduser(text)).absolute()
    if not path.exists():
        raise ValueError(f"{path} does not exist. A relative path starts from {folder}")
    return path


def check_node_path(text: str) -> str:
    if not text.startswith("/") or not text.isprintable():
        raise ValueError(f"{text!r} is not an absolute path. Write one that starts with /")
    path = posixpath.normpath("/" + text.lstrip("/"))
    if any(f"{path}/".startswith(f"{folder}/") for folder in _VOLATILE_FOLDERS):
        raise ValueError(f"{path} would be gone once the node starts. Choose a place such as /etc")
    return path + "/" if text.endswith("/") and path != "/" else path


def _plugstack_word(text: str) -> str:
    if not re.fullmatch(r"[^\s#\\]+", text) or not text.isprintable():
        raise ValueError(
            f"{text!r} cannot stand in plugstack.conf. Write it with no blank, # or backslash"
        )
    return text


def _slurm_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", text) or text.upper() == "DEFAULT":
        raise ValueError(f"{text!r} cannot be a name in Slurm. Write letters, digits, _, . and -")
    return text


def _dns_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+([.-]+[a-z0-9]+)*", text.lower()) or len(text) > 253:
        raise ValueError(f'{text!r} is not a host name. Write it with no port or scheme: "nvcr.io"')
    return text.lower()


def _slurm_release(version: object) -> str:
    text = f"{version:.2f}" if isinstance(version, float) else str(version)
    if not re.fullmatch(_RELEASE, text):
        raise ValueError(
            f"{version!r} is not a release of Slurm. Choose from {', '.join(SLURM_RELEASES)}"
        )
    return text


def _package(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9][a-z0-9+.-]*[a-z0-9+](=[A-Za-z0-9.+:~-]+)?", text):
        raise ValueError(
            f'{text!r} is not a Debian package. Write one name in each: ["gdb", "vim"]'
        )
    return text


def _docker_image(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./:@-]{0,254}", text):
        raise ValueError(f'{text!r} is not a Docker image. Write one such as "ubuntu:24.04"')
    return text


def choice_or_path(*choices: str) -> PlainValidator:
    def check(text: object, info: ValidationInfo) -> str | Path:
        try:
            return text if isinstance(text, str) and text in choices else _host_path(text, info)
        except ValueError as error:
            raise ValueError(f"{error}. Or write {' or '.join(choices)}") from None

    return PlainValidator(check)


TEXT = WithJsonSchema({"type": "string"})
BuiltinOrPath = Annotated[str | Path, choice_or_path("builtin"), TEXT]
ClusterName = Annotated[str, AfterValidator(check_cluster_name)]
Mebibytes = Annotated[
    int,
    BeforeValidator(_mebibytes),
    WithJsonSchema(
        {"type": ["string", "number"], "pattern": rf"^\s*{_SIZE}\s*$", "minimum": MIN_MEMORY_MIB}
    ),
]
Hostlist = Annotated[str, AfterValidator(_hostlist)]
HostPath = Annotated[Path, BeforeValidator(_host_path), TEXT]
NodePath = Annotated[str, AfterValidator(check_node_path)]
SlurmRelease = Annotated[
    str,
    PlainValidator(_slurm_release),
    WithJsonSchema({"type": ["string", "number"], "pattern": f"^({_RELEASE})$"}),
]
Package = Annotated[str, AfterValidator(_package)]
DockerImage = Annotated[str, AfterValidator(_docker_image)]
DnsName = Annotated[str, AfterValidator(_dns_name)]
Word = Annotated[str, Field(pattern=r"^[^\x00]+$")]
SlurmName = Annotated[str, AfterValidator(_slurm_name)]
PlugstackWord = Annotated[str, AfterValidator(_plugstack_word)]
