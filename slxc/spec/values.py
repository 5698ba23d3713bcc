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

from slxc.paths import real_home
from slxc.spec import hostlist
from slxc.spec.basics import check_cluster_name
from slxc.spec.releases import ANY_RELEASE, RELEASES

MIN_MEMORY_MIB = 64
# A node's /dev/shm has its size, which engines take as bytes in 64 bits.
MAX_MEMORY_TIB = 1_000_000
RESERVED_NODE_NAMES = {"default": "the defaults of other nodes", "all": "every node"}
_SIZE = r"([0-9]+(?:\.[0-9]+)?)\s*(?:([kmgtKMGT])[iI]?[bB]?)?"
_RELEASE = rf"[0-9]{{2}}\.[0-9]{{2}}(\.(0|[1-9][0-9]?))?|latest|{ANY_RELEASE}"
_MIB_PER_UNIT = {"": 1, "k": 1 / 1024, "m": 1, "g": 1024, "t": 1024**2}
# Mounted afresh at every start, which would hide a file put there.
_VOLATILE_FOLDERS = ("/dev", "/proc", "/run", "/sys", "/var/lock", "/var/run")


def mebibytes_in(size: object) -> float:
    """As in Slurm, units are binary and a bare number is mebibytes."""
    text = f"{size:f}" if isinstance(size, float) else str(size)
    match = re.fullmatch(_SIZE, text.strip().lower())
    if not match:
        raise ValueError(f'{size!r} is not a size. Write a number and a unit: "2G" or "512M"')
    return float(match[1]) * _MIB_PER_UNIT[match[2] or ""]


def _mebibytes(size: object) -> int:
    exact = mebibytes_in(size)
    if exact > MAX_MEMORY_TIB << 20:
        raise ValueError(f'{size!r} is too large. The limit is "{MAX_MEMORY_TIB}T"')
    if (mebibytes := int(exact)) < MIN_MEMORY_MIB:
        raise ValueError(
            f"{size!r} is {mebibytes} MiB, and a node needs {MIN_MEMORY_MIB}. "
            'Write a larger size with its unit: "2G"'
        )
    return mebibytes


def _hostlist(text: str) -> str:
    return hostlist.fold(hostlist.expand(text))


def _local_path(text: object, info: ValidationInfo) -> Path:
    if not isinstance(text, str | Path) or text == "":
        raise ValueError('must be a path in quotes, such as "./prolog.d"')
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    if Path(text).parts[:1] == ("~",):
        text = real_home().joinpath(*Path(text).parts[1:])
    path = (folder / posixpath.expanduser(text)).absolute()
    if not path.exists():
        raise ValueError(f"{path} does not exist. A relative path starts from {folder}")
    return path


def check_node_path(text: str) -> str:
    if not text.startswith("/") or not text.isprintable():
        raise ValueError(f"{text!r} is not an absolute path. Write one that starts with /")
    path = posixpath.normpath("/" + text.lstrip("/"))
    if len(path.encode()) > 4095 or max(map(len, path.encode().split(b"/"))) > 255:
        raise ValueError(f"{path} is too long. Linux allows 255 bytes in a name, and 4095 in all")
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
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", text):
        raise ValueError(f"{text!r} cannot be a name in Slurm. Write letters, digits, _, . and -")
    if len(text) > 64:
        raise ValueError(f"{text!r} is too long. The limit is 64 characters")
    return text


def _partition_name(text: str) -> str:
    if text.upper() == "DEFAULT":
        raise ValueError(
            f"{text!r} is reserved: Slurm reads it as the defaults of other partitions. "
            "Choose another name, and write default = true to make it the default one"
        )
    return text


def _node_names(text: str) -> str:
    for name in hostlist.expand(text):
        if meaning := RESERVED_NODE_NAMES.get(name.lower()):
            raise ValueError(f"{name!r} is reserved: Slurm reads it as {meaning}. Rename it")
    return text


def _dns_name(text: str) -> str:
    if not re.fullmatch(r"[a-z0-9]+([.-]+[a-z0-9]+)*", text.lower()):
        raise ValueError(f'{text!r} is not a host name. Write it with no port or scheme: "nvcr.io"')
    if len(text) > 253:
        raise ValueError(f"{text!r} is too long. The limit is 253 characters")
    return text.lower()


def slurm_version(version: object) -> str:
    is_unquoted = isinstance(version, float) and round(version, 2) == version
    text = f"{version:.2f}" if is_unquoted else str(version)
    if not re.fullmatch(_RELEASE, text):
        raise ValueError(
            f"{version!r} is not a release of Slurm. "
            'Write one such as "25.11", "25.05.3" or "latest"'
        )
    return RELEASES[-1].name if text == "latest" else text


def _package(text: str) -> str:
    if not re.fullmatch(r"(?a)[^\W_][\w+.-]*[A-Za-z0-9+](=[A-Za-z0-9.+:~-]+)?", text):
        raise ValueError(f'{text!r} is not a package. Write one name in each: ["gdb", "vim"]')
    return text


def _docker_image(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_./:@-]{0,254}", text):
        raise ValueError(f'{text!r} is not a Docker image. Write one such as "ubuntu:24.04"')
    return text


def choice_or_path(*choices: str) -> PlainValidator:
    def check(text: object, info: ValidationInfo) -> str | Path:
        try:
            return text if isinstance(text, str) and text in choices else _local_path(text, info)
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
        {
            "type": ["string", "number"],
            "pattern": rf"^\s*{_SIZE}\s*$",
            "minimum": MIN_MEMORY_MIB,
            "maximum": MAX_MEMORY_TIB << 20,
        }
    ),
]
Hostlist = Annotated[str, AfterValidator(_hostlist)]
NodeNames = Annotated[Hostlist, AfterValidator(_node_names)]
LocalPath = Annotated[Path, BeforeValidator(_local_path), TEXT]
NodePath = Annotated[str, AfterValidator(check_node_path)]
SlurmRelease = Annotated[
    str,
    PlainValidator(slurm_version),
    WithJsonSchema({"type": ["string", "number"], "pattern": f"^({_RELEASE})$"}),
]
Package = Annotated[str, AfterValidator(_package)]
DockerImage = Annotated[str, AfterValidator(_docker_image)]
DnsName = Annotated[str, AfterValidator(_dns_name)]
Word = Annotated[str, Field(pattern=r"^[^\x00]+$")]
SlurmName = Annotated[str, AfterValidator(_slurm_name)]
PartitionName = Annotated[SlurmName, AfterValidator(_partition_name)]
PlugstackWord = Annotated[str, AfterValidator(_plugstack_word)]
