"""Reads cluster.toml and lays the environment and the caller's choices over it."""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from slxc.errors import SlxcError
from slxc.spec.explain import explain
from slxc.spec.hostlist import MAX_NODES
from slxc.spec.model import DEFAULT_NAME, ClusterSpec
from slxc.spec.values import check_cluster_name

DEFAULT_FILE = Path("cluster.toml")
MAX_FILE_SIZE = 64 << 10
# What word processors and web pages put in place of quotes and spaces.
_LOOKALIKES = "\u201c\u201d\u2018\u2019\xa0\u200b\ufeff"


def load_spec(
    file: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    backend: str | None = None,
    nodes: int | None = None,
    offline: bool = False,
) -> ClusterSpec:
    """The spec that `slxc up` would use: `file`, else ./cluster.toml, else the default cluster."""
    path = DEFAULT_FILE if file is None else Path(file)
    text = _read(path) if file is not None or path.exists() else ""
    spec = parse_spec(_parse(text, path), path.absolute().parent, origin=str(path), text=text)

    choices: dict[str, Any] = {"name": _chosen_name(name) or spec.name}
    if backend is not None:
        choices["backend"] = backend
    if nodes is not None:
        choices["nodes"] = [_resized_group(spec, nodes)]
    if offline:
        choices["internet"] = False
    return parse_spec(dict(spec) | choices, Path.cwd(), origin="the options")


def parse_spec(
    table: Mapping[str, Any], folder: Path, *, origin: str, text: str = ""
) -> ClusterSpec:
    """Validate the keys of a cluster.toml, whose paths are relative to `folder`."""
    try:
        return ClusterSpec.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        details = "\n".join(explain(error, text))
        raise SlxcError(f"cannot use {origin}", details=details) from None


def is_offline() -> bool:
    return os.environ.get("SLXC_OFFLINE", "").lower() not in ("", "0", "no", "false")


def checked(spec: ClusterSpec) -> ClusterSpec:
    """pydantic's `model_copy` does not validate what it is given."""
    return parse_spec(dict(spec), Path.cwd(), origin="the spec")


def cluster_name(name: str | None = None, file: Path | None = DEFAULT_FILE) -> str:
    """`name`, else $SLXC_CLUSTER, else the name in ./cluster.toml, else dev.

    The rest of the file is not checked, so that a cluster can be removed while its file is wrong.
    """
    if chosen := _chosen_name(name):
        return chosen
    if file is None or not file.exists():
        return DEFAULT_NAME
    text = _read(file)
    table = {key: value for key, value in _parse(text, file).items() if key == "name"}
    return parse_spec(table, Path.cwd(), origin=str(file), text=text).name


def _chosen_name(name: str | None) -> str | None:
    if name is None:
        name = os.environ.get("SLXC_CLUSTER") or None
    try:
        return None if name is None else check_cluster_name(name)
    except ValueError as error:
        raise SlxcError(f"{error}.") from None


def _resized_group(spec: ClusterSpec, count: int) -> dict[str, Any]:
    if len(spec.nodes) > 1:
        raise SlxcError(
            f"--nodes cannot tell which of the {len(spec.nodes)} node groups to resize",
            cure="Change `names` in the file instead.",
        )
    if not 1 <= count <= MAX_NODES:
        raise SlxcError(f"--nodes must be between 1 and {MAX_NODES}, not {count}")
    group = spec.nodes[0]
    prefix = re.sub(r"[0-9]+$", "", group.hostnames[0])
    first = group.hostnames[0].removeprefix(prefix) or "1"
    return dict(group) | {"names": f"{prefix}[{first}-{int(first) + count - 1:0{len(first)}}]"}


def _read(path: Path) -> str:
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


def _parse(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        where = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(where[1]) - 1] if where else ""
        if strays := [f"U+{ord(each):04X}" for each in _LOOKALIKES if each in line]:
            cure = f"Replace {', '.join(strays)} with a plain quote or space."
        else:
            cure = 'Write each key once, as key = value, with text in quotes: memory = "2G".'
        raise SlxcError(f"{path} is not valid TOML: {error}", details=line, cure=cure) from None
