"""Makes the record of a spec, and compares it with a cluster's."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from slxc.archive import digest, entries_of
from slxc.backends import ClusterState
from slxc.cluster.daemons import services_of
from slxc.cluster.numbering import Numbering
from slxc.cluster.record import check_format, has_code, refuse_if_of_first_format
from slxc.cluster.software.code import Code
from slxc.errors import SlxcError
from slxc.host import host_user, shared_folders
from slxc.spec import CONTROLLER, ClusterSpec
from slxc.spec.explain import explain

# Files count by their content, wherever the host keeps them.
_NOT_COMPARED: Any = {
    "ready": True,
    "plugins": {"__all__": {"source"}},
    "files": {"__all__": {"source"}},
    "setup": {"__all__": {"source"}},
    "services": {"htcondor": {"wrapper"}},
}


def record_of(spec: ClusterSpec, earlier: str = "") -> str:
    # Without defaults, so that a key added by a later release changes no record.
    settings = spec.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_COMPARED)
    for part in ("slurm", "pyxis", "enroot"):
        if isinstance(getattr(spec, part).source, Path):
            settings[part]["source"] = "supplied"
    contents = {
        "plugins": [
            _digest_of(each.source) if each.source.is_file() else None for each in spec.plugins
        ],
        "pyxis": None if spec.pyxis.python_copy else _digest_of(spec.pyxis.source),
        "enroot": _digest_of(spec.enroot.source),
        "files": [_digest_of(each.source) for each in spec.files],
    }
    if spec.services.htcondor:
        contents["services"] = _digest_of(spec.services.htcondor.wrapper.source)
    if spec.setup:
        contents["setup"] = [_digest_of(each.source) for each in spec.setup]
    nodes = {"hostnames": spec.hostnames, "services": services_of(spec)}
    code = Code.of(spec).model_dump(mode="json", exclude_defaults=True)
    folders = shared_folders(spec, CONTROLLER).values()
    host = {
        "user": host_user().name if spec.host else None,
        "folders": [each.target for each in folders if each.target == str(each.source)],
    }
    parts = {"settings": settings, "contents": contents, "code": code, "host": host}
    numbers = asdict(Numbering.of(earlier).extended(spec))
    return json.dumps(nodes | parts | {"numbers": numbers})


def code_of(state: ClusterState) -> Code:
    if not has_code(state):
        raise SlxcError(
            f"{state.name} was made by an earlier slxc, which did not note where its sources are",
            cure="Copy out what you need, and make the cluster again: slxc down && slxc up",
        )
    try:
        return Code.model_validate(json.loads(state.record)["code"])
    except ValidationError as error:
        brief = f"cannot use the sources that {state.name} was made from"
        raise SlxcError(brief, details="\n".join(explain(error, ""))) from None


def _digest_of(source: str | Path) -> str | None:
    return (
        digest(entries_of(source, "/" if source.is_dir() else source.name))
        if isinstance(source, Path)
        else None
    )


def differences(old_record: str, new_record: str) -> set[str]:
    """The spec's keys that differ. A source that was edited in place is a matter for `reload`."""
    old, new = json.loads(old_record), json.loads(new_record)
    changed = set()
    for key in {*old["settings"], *new["settings"], *old["contents"], *new["contents"]}:
        is_alike = old["contents"].get(key) == new["contents"].get(key)
        if key in ("slurm", "pyxis", "enroot", "plugins") and "code" in old:
            here, there = (_sources(each["code"].get(key, {})) for each in (old, new))
            # A source may have moved, if its digest shows that it is still the same.
            has_digest = key == "enroot" or not any(map(os.path.isdir, there))
            is_alike = here == there or (is_alike and has_digest)
        if not is_alike or old["settings"].get(key) != new["settings"].get(key):
            changed.add(key)
    return changed


def _sources(tables: Any) -> list[str]:
    listed = tables if isinstance(tables, list) else [tables]
    return [
        os.path.realpath(each["source"])
        for each in listed
        if each.get("source", "").startswith("/")
    ]


def refuse_impossible_changes(state: ClusterState, record: str) -> None:
    check_format(state)
    changed = differences(state.record, record) if state.record else set()
    if changed:
        refuse_if_of_first_format(state, f"be changed. It differs in {', '.join(sorted(changed))}")
    old, new = (json.loads(each)["settings"] for each in (state.record or record, record))
    # A record has only what differs from the default.
    for key, (default, other) in {"internet": ("true", "false"), "host": ("false", "true")}.items():
        if (key in old) != (key in new):
            raise SlxcError(
                f"the cluster {state.name} was made with {key} = {other if key in old else default}"
                ", and its network cannot change",
                cure="Repeat the options that it was made with, start another with --name, "
                f"or delete it and its homes: slxc down --name {state.name}",
            )
