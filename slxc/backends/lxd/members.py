"""The members of an LXD cluster. slxc names one in each request, so LXD's scheduler has no say."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from pylxd.exceptions import LXDAPIException

from slxc.backends.lxd.engine import Engine, fetch, listing
from slxc.backends.protocol import HostFacts, HostSilent
from slxc.errors import SlxcError, suggest


def facts_of(engine: Engine, hosts: list[str], own: HostFacts) -> dict[str, HostFacts]:
    """The API says nothing of a member's cgroups, so they are taken to be like ours."""
    if not hosts:
        return {}
    if not engine.member:
        raise SlxcError(
            "a cluster on several hosts needs an LXD cluster, and this LXD is in none",
            cure="Form one with `lxd init` on each host, or remove `hosts` from cluster.toml.",
        )
    members, facts = _members(engine), {}
    for host in hosts:
        if host not in members:
            raise SlxcError(f"the LXD cluster has no member {host}", cure=suggest(host, members))
        if members[host]["status"] == "Offline":
            raise silence(host, members[host]["message"])
        found = engine.host.resources.get(params={"target": host}).json()["metadata"]
        facts[host] = replace(
            own,
            architecture=found["cpu"]["architecture"],
            memory_mib=found["memory"]["total"] >> 20,
        )
    return facts


def silence(host: str, evidence: str) -> HostSilent:
    return HostSilent(
        host,
        evidence,
        "Start its LXD, and check with `lxc cluster list`. "
        f"If it is gone for good, run: lxc cluster remove --force {host}",
    )


def announce(engine: Engine, collection: Any, description: dict[str, Any]) -> None:
    """A cluster makes a pool or a network only once it is pending on every member."""
    for member in _members(engine) if engine.member else ():
        pending = fetch(collection[description["name"]]) or {}
        if member not in (pending.get("locations") or []):
            with suppress(LXDAPIException):  # a racing caller's, or else creating it will say
                engine.finish(collection.post(json=description, params={"target": member}))


def _members(engine: Engine) -> dict[str, Any]:
    return {each["server_name"]: each for each in listing(engine.host.cluster.members)}
