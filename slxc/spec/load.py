"""Reads cluster.toml and lays the environment and the caller's choices over it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from slxc.errors import SlxcError
from slxc.spec.basics import DEFAULT_FILE, chosen_name, parse_toml, read_text, shortened
from slxc.spec.explain import explain
from slxc.spec.hostlist import MAX_NODES
from slxc.spec.model import ClusterSpec
from slxc.spec.nodes import Gpus, NodeGroup
from slxc.spec.services import Services
from slxc.spec.slurm import Slurm
from slxc.spec.tables import Cgroup, Enroot, Pyxis, PyxisConf, Registry


def load_spec(
    file: str | os.PathLike[str] | None = None,
    *,
    name: str | None = None,
    backend: str | None = None,
    nodes: int | None = None,
    offline: bool = False,
    host: bool = False,
    slurm: str | None = None,
) -> ClusterSpec:
    """The spec that `slxc up` would use: `file`, else ./cluster.toml, else the default cluster."""
    path = DEFAULT_FILE if file is None else Path(file)
    text = read_text(path) if file is not None or path.exists() else ""
    spec = parse_spec(parse_toml(text, path), path.absolute().parent, origin=str(path), text=text)
    if release := slurm or os.environ.get("SLXC_SLURM"):
        table = spec.slurm.model_dump(exclude_unset=True) | {"version": release}
        origin = shortened(f"{'--slurm' if slurm else 'SLXC_SLURM'}={release}")
        spec = parse_spec(dict(spec) | {"slurm": table}, Path.cwd(), origin=origin)

    choices: dict[str, Any] = {"name": chosen_name(name) or spec.name}
    if backend is not None:
        choices["backend"] = backend
    if nodes is not None:
        choices["nodes"] = [_resized_group(spec, nodes)]
    if host and not spec.host:
        choices["host"] = {"project": path.absolute().parent}
    if host and (project := os.environ.get("SLXC_PROJECT")):
        written = spec.host.model_dump(exclude_unset=True) if spec.host else {}
        choices["host"] = {"project": project, **written}
    if offline:
        choices["internet"] = False
    return parse_spec(dict(spec) | choices, Path.cwd(), origin="the options")


def parse_spec(
    table: Mapping[str, Any], folder: Path, *, origin: str, text: str = ""
) -> ClusterSpec:
    """Validate the keys of a cluster.toml, whose paths are relative to `folder`."""
    # pydantic reuses the tables that it has built, and else builds them twice for their defaults.
    for part in (Gpus, NodeGroup, Slurm, Cgroup, PyxisConf, Pyxis, Enroot, Registry, Services):
        part.model_rebuild()
    try:
        return ClusterSpec.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        details = "\n".join(explain(error, text))
        raise SlxcError(f"cannot use {origin}", details=details) from None
    except OSError as error:
        details = shortened(f"cannot read {error.filename}: {error.strerror}")
        cure = "Check that path and its permissions."
        raise SlxcError(f"cannot use {origin}", details=details, cure=cure) from None


def checked(spec: ClusterSpec) -> ClusterSpec:
    """pydantic's `model_copy` does not validate what it is given."""
    return parse_spec(dict(spec), Path.cwd(), origin="the spec")


def _resized_group(spec: ClusterSpec, count: int) -> dict[str, Any]:
    if len(spec.nodes) > 1:
        raise SlxcError(
            f"--nodes cannot tell which of the {len(spec.nodes)} node groups to resize",
            cure="Change `names` in the file instead.",
        )
    if not 1 <= count <= MAX_NODES:
        problem = "too small" if count < 1 else "too large"
        raise SlxcError(f"--nodes is {problem}", cure=f"Give a number between 1 and {MAX_NODES}.")
    group = spec.nodes[0]
    prefix = re.sub(r"[0-9]+$", "", group.hostnames[0])
    first = group.hostnames[0].removeprefix(prefix) or "1"
    return dict(group) | {"names": f"{prefix}[{first}-{int(first) + count - 1:0{len(first)}}]"}
