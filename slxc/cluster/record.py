"""What the engine remembers of the spec that a cluster was made from."""

import json
from pathlib import Path
from typing import Any

from slxc.archive import digest, entries_of
from slxc.backends import ClusterState
from slxc.cluster.daemons import services_of
from slxc.errors import SlxcError
from slxc.spec import CONTROLLER, ClusterSpec

# Files count by their content, wherever the host keeps them.
_NOT_COMPARED: Any = {
    "ready": True,
    "plugins": {"__all__": {"source"}},
    "files": {"__all__": {"source"}},
    "services": {"htcondor": {"wrapper"}},
}


def record_of(spec: ClusterSpec) -> str:
    # Without defaults, so that a key added by a later release changes no record.
    settings = spec.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_COMPARED)
    for part in ("pyxis", "enroot"):
        if isinstance(getattr(spec, part).source, Path):
            settings[part]["source"] = "supplied"
    contents = {
        "plugins": [_digest_of(each.source) for each in spec.plugins],
        "pyxis": _digest_of(spec.pyxis.source),
        "enroot": _digest_of(spec.enroot.source),
        "files": [_digest_of(each.source) for each in spec.files],
    }
    if spec.services.htcondor:
        contents["services"] = _digest_of(spec.services.htcondor.wrapper.source)
    nodes = {"hostnames": spec.hostnames, "services": services_of(spec)}
    return json.dumps({**nodes, "settings": settings, "contents": contents})


def _digest_of(source: str | Path) -> str | None:
    return (
        digest(entries_of(source, "/" if source.is_dir() else source.name))
        if isinstance(source, Path)
        else None
    )


def nodes_of(state: ClusterState) -> dict[str, list[str]]:
    check_format(state)
    return nodes_in(state.record)


def nodes_in(record: str) -> dict[str, list[str]]:
    """Each with its services."""
    if not record:
        return {CONTROLLER: []}
    found = json.loads(record)
    return {name: found["services"].get(name, []) for name in found["hostnames"]}


def check_format(state: ClusterState) -> None:
    if state.is_from_newer_release:
        raise SlxcError(
            f"the cluster {state.name} was made by a newer slxc (format {state.format})",
            cure=f"Upgrade slxc, or remove it with `slxc down --name {state.name}`.",
        )


def refuse_changes(state: ClusterState, record: str) -> None:
    check_format(state)
    if not state.record:
        return
    old: dict[str, Any] = json.loads(state.record)
    new: dict[str, Any] = json.loads(record)
    changed = {
        key
        for part in ("settings", "contents")
        for key in old[part].keys() | new[part].keys()
        if old[part].get(key) != new[part].get(key)
    }
    if changed:
        raise SlxcError(
            f"the cluster {state.name} exists, and differs in: {', '.join(sorted(changed))}",
            details=f"It was made with: {json.dumps(old['settings'])}",
            cure="A cluster cannot be changed. Repeat the file and options that it was made with, "
            f"start another with --name, or delete it and its homes: slxc down --name {state.name}",
        )
