"""Makes the record of a spec, and compares it with a cluster's."""

import os
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from slxc.archive import digest, entries_of
from slxc.errors import SlxcError
from slxc.host import accounts_of, host_user, mounted_pythons, shared_folders
from slxc.nodes import members_of, node_with, services_on
from slxc.nodes.code import Code
from slxc.paths import cluster_folder
from slxc.services import Role
from slxc.spec import ClusterSpec, parse_spec
from slxc.spec.explain import explain
from slxc.state.record import Dumped, NodeRecord, Numbers, Record

_FIRST_ADDRESS = 2  # after the gateway
# Files count by their content, wherever the host keeps them.
_NOT_COMPARED: Any = {
    "ready": True,
    "plugins": {"__all__": {"source"}},
    "files": {"__all__": {"source"}},
    "setup": {"__all__": {"source"}},
    "services": {"htcondor": {"wrapper"}, "accounting": {"dump"}},
}
_SOURCES: Any = {key: _NOT_COMPARED[key] for key in ("files", "services")}


def record_of(spec: ClusterSpec, earlier: Record | None = None) -> Record:
    # Without defaults, so that a key added by a later release changes no record.
    settings = spec.model_dump(mode="json", exclude_defaults=True, exclude=_NOT_COMPARED)
    for part in ("slurm", "pyxis", "enroot"):
        if isinstance(getattr(spec, part).source, Path):
            settings[part]["source"] = "supplied"
    contents: dict[str, Any] = {
        "plugins": [
            _digest_of(each.source) if each.source.is_file() else None for each in spec.plugins
        ],
        "pyxis": None if spec.pyxis.python_copy else _digest_of(spec.pyxis.source),
        "enroot": _digest_of(spec.enroot.source),
        "files": digests_of(each.source for each in spec.files),
    }
    if spec.services.htcondor:
        contents["services"] = _digest_of(spec.services.htcondor.wrapper.source)
    dumped = Dumped()
    if (accounting := spec.services.accounting) and accounting.dump:
        contents["services"] = [contents.get("services"), _digest_of(accounting.dump)]
        dumped = Dumped(members=accounting.dumped.members, qos=list(accounting.dumped.qos))
    if spec.setup:
        contents["setup"] = [_digest_of(each.source) for each in spec.setup]
    members, services = members_of(spec), services_on(spec)
    login = node_with(Role.LOGIN, spec)
    stand_ins = _stand_ins(spec, earlier)
    folders = shared_folders(spec, login, stand_ins).values()
    release = members[node_with(Role.CONTROLLER, spec)].slurm.release
    pythons = mounted_pythons(spec.host) if spec.host else []
    return Record(
        nodes={
            name: NodeRecord(
                roles=tuple(sorted(member.roles)),
                services=tuple(each.name for each in services[name]),
                release=None if member.slurm.release == release else member.slurm.release,
                packed=tuple(member.packed),
            )
            for name, member in members.items()
        },
        release=release,
        settings=settings,
        contents=contents,
        sources=_pruned(spec.model_dump(mode="json", exclude_defaults=True, include=_SOURCES)),
        code=Code.of(spec).model_dump(mode="json", exclude_defaults=True),
        host_user=host_user(spec.host).name if spec.host else None,
        host_folders=tuple(each.source for each in folders if each.target == str(each.source)),
        host_programs=next((each.parent for each in pythons if each.parts[1] != "usr"), None),
        stand_ins=stand_ins,
        numbers=_extended(earlier.numbers if earlier else Numbers(), spec),
        dumped=dumped,
    )


def _stand_ins(spec: ClusterSpec, earlier: Record | None) -> Path | None:
    """A cluster that was made without them stays so, since one more mount replaces its nodes."""
    if not spec.host:
        return None
    if earlier and earlier.host_user:
        return earlier.stand_ins
    return cluster_folder(spec.name).resolve() / "host"


def _extended(given: Numbers, spec: ClusterSpec) -> Numbers:
    """A node that is gone frees its address. A user's ids stay taken, as their home does."""
    kept = {name: given.nodes[name] for name in spec.containers if name in given.nodes}
    taken = set(kept.values())
    free = (number for number in count(_FIRST_ADDRESS) if number not in taken)
    accounts = accounts_of(spec, given.users, given.groups)
    groups = dict(pair for each in accounts for pair in [(each.group, each.gid), *each.groups])
    return Numbers(
        nodes={name: kept.get(name) or next(free) for name in spec.containers},
        users=given.users | {each.name: each.uid for each in accounts},
        groups=given.groups | groups,
    )


def code_of(record: Record, cluster: str) -> Code:
    if record.code is None:
        raise SlxcError(
            f"{cluster} was made by an earlier slxc, which did not note where its sources are",
            cure="Copy out what you need, and make the cluster again: slxc down && slxc up",
        )
    try:
        return Code.model_validate(record.code)
    except ValidationError as error:
        brief = f"cannot use the sources that {cluster} was made from"
        raise SlxcError(brief, details="\n".join(explain(error, ""))) from None


def spec_of(record: Record, cluster: str, *, with_files: bool) -> ClusterSpec:
    """That which the cluster was made from, but for its set-up scripts."""
    code = code_of(record, cluster)
    table = _merged(record.settings, record.sources) | {"name": cluster, "setup": ()}
    table |= {key: getattr(code, key) for key in ("slurm", "pyxis", "enroot", "plugins")}
    table |= {} if with_files else {"files": ()}
    return parse_spec(table, Path.cwd(), origin=f"what {cluster} was made from")


def sources_of_files(record: Record) -> list[Path]:
    """Those of [[files]]. An earlier slxc did not note them."""
    return [Path(each["source"]) for each in record.sources.get("files", [])]


def digests_of(sources: Iterable[Path]) -> list[str | None]:
    return list(map(_digest_of, sources))


def _merged(first: Any, second: Any) -> Any:
    if isinstance(first, list):
        return list(map(_merged, first, second))
    if isinstance(first, dict):
        return first | {key: _merged(first.get(key), each) for key, each in second.items()}
    return second


def _pruned(table: dict[str, Any]) -> dict[str, Any]:
    inner = {key: _pruned(each) if isinstance(each, dict) else each for key, each in table.items()}
    return {key: each for key, each in inner.items() if each}


def _digest_of(source: str | Path) -> str | None:
    return (
        digest(entries_of(source, "/" if source.is_dir() else source.name))
        if isinstance(source, Path)
        else None
    )


def differences(old: Record, new: Record) -> set[str]:
    """The spec's keys that differ. A source that was edited in place is a matter for `reload`."""
    changed = set()
    for key in {*old.settings, *new.settings, *old.contents, *new.contents}:
        is_alike = old.contents.get(key) == new.contents.get(key)
        if key in ("slurm", "pyxis", "enroot", "plugins") and old.code is not None:
            here, there = (_sources((each.code or {}).get(key, {})) for each in (old, new))
            # A source may have moved, if its digest shows that it is still the same.
            has_digest = key == "enroot" or not any(map(os.path.isdir, there))
            is_alike = here == there or (is_alike and has_digest)
        if not is_alike or old.settings.get(key) != new.settings.get(key):
            changed.add(key)
    return changed


def _sources(tables: Any) -> list[str]:
    listed = tables if isinstance(tables, list) else [tables]
    return [
        os.path.realpath(each["source"])
        for each in listed
        if each.get("source", "").startswith("/")
    ]
