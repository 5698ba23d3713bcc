"""What the engine remembers of the spec that a cluster was made from."""

import json
from pathlib import Path

from slxc.backends import ClusterState
from slxc.errors import SlxcError
from slxc.spec import CONTROLLER


def host_of(state: ClusterState) -> tuple[str | None, list[Path]]:
    """The host user's name in the cluster, and the folders that have the same path on ctl."""
    host = json.loads(state.record or "{}").get("host", {})
    return host.get("user"), list(map(Path, host.get("folders", [])))


def has_code(state: ClusterState) -> bool:
    return "code" in json.loads(state.record or "{}")


def nodes_of(state: ClusterState) -> dict[str, list[str]]:
    check_format(state)
    return nodes_in(state.record)


def nodes_in(record: str) -> dict[str, list[str]]:
    """Each with its services."""
    if not record:
        return {CONTROLLER: []}
    found = json.loads(record)
    return {name: found.get("services", {}).get(name, []) for name in found["hostnames"]}


def refuse_if_of_first_format(state: ClusterState, what: str) -> None:
    if state.format == 1:
        raise SlxcError(
            f"{state.name} was made by an earlier slxc, and cannot {what}",
            cure=f"Copy out what you need, remove it with `slxc down --name {state.name}`, "
            "and make it again.",
        )


def check_format(state: ClusterState) -> None:
    if state.is_from_newer_release:
        raise SlxcError(
            f"the cluster {state.name} was made by a newer slxc (format {state.format})",
            cure=f"Upgrade slxc, or remove it with `slxc down --name {state.name}`.",
        )
