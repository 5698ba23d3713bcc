"""Slurm's releases: where each comes from, what it upgrades, and what slxc does differently."""

from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

ANY_RELEASE = "any"
"""Whichever one the base image has, or else its package sources."""
DEFAULT_RELEASE = "24.11"


@dataclass(frozen=True)
class Release:
    """The defaults are those of the oldest."""

    name: str = ""
    packaged_in: str | None = None
    """The Debian that has it."""
    package_has_pmix: bool = True
    built_on: str = "bookworm"
    """A Debian whose compiler and libraries are of its time."""
    earlier_ones_read: int = 2
    """The number of earlier releases whose state it converts and whose daemons it talks to."""
    binds_by_the_hosts_cpus: bool = True
    """Its automatic binding fails a step that has more CPUs than the host."""
    hides_cloud_nodes: bool = True
    confines_many_gpus: bool = False
    """On cgroup v2 (SchedMD's bug 17210)."""
    rest_plugin: str = "v0.0.38"
    """slurmrestd's, for a cluster with no database."""
    reconfigures_fully: bool = False
    """A reconfigure has the daemons execute themselves again, and so takes any change."""
    has_sackd: bool = False
    """And auth/slurm."""
    has_block_topology: bool = False
    insists_on_usage: bool = False
    """slurmctld does not start without assoc_usage, which it first writes after minutes."""


# What each changes. The shim asks only for what all have, and slurm/queries.py goes by the shape
# of the JSON, so neither needs an entry.
_CHANGES: dict[str, dict[str, Any]] = {
    "22.05": {"packaged_in": "bookworm"},
    "23.02": {
        "binds_by_the_hosts_cpus": False,
        "hides_cloud_nodes": False,
        "confines_many_gpus": True,
        "rest_plugin": "v0.0.39",
    },
    "23.11": {
        "rest_plugin": "slurmctld",
        "reconfigures_fully": True,
        "has_sackd": True,
        "has_block_topology": True,
    },
    "24.05": {"built_on": "trixie"},
    "24.11": {"packaged_in": "trixie", "earlier_ones_read": 3},
    "25.05": {"insists_on_usage": True},
    "25.11": {},
    "26.05": {"packaged_in": "forky", "package_has_pmix": False},
}
_OF_ONE_RELEASE: dict[str, Any] = {"packaged_in": None, "package_has_pmix": True}


def _following(before: Release, name: str) -> Release:
    return replace(before, name=name, **_OF_ONE_RELEASE | _CHANGES.get(name, {}))


RELEASES = tuple(accumulate(_CHANGES, _following, initial=Release()))[1:]
PACKAGED_RELEASES = tuple(each.name for each in RELEASES if each.packaged_in)


def release_named(version: str) -> Release:
    """One that is not in the table is taken to be like the last before it."""
    name = version[:5]
    earlier = [each for each in RELEASES if each.name < name]
    return _following(earlier[-1] if earlier else Release(), name)


def is_release(name: str) -> bool:
    return name in _names_up_to(name)


def reads(newer: str, older: str) -> bool:
    """Whether the first converts the other's state, and works with its daemons and commands."""
    known = _names_up_to(newer)[-1 - release_named(newer).earlier_ones_read :]
    return older == newer or (ANY_RELEASE not in (newer, older) and older in known)


def steps_between(older: str, newer: str) -> str:
    """For two that are too far apart, the advice to a user."""
    between, stops = [name for name in _names_up_to(newer) if older < name < newer], [older]
    while further := [name for name in between if name > stops[-1] and reads(name, stops[-1])]:
        stops.append(further[-1])
        if reads(newer, stops[-1]):
            break
    way = " and then to ".join(stops[1:] or between[:1])
    return f"Between them are {', '.join(between)}. Upgrade to {way} first"


def _names_up_to(last: str) -> list[str]:
    """SchedMD makes a release each May and November."""
    years = range(int(RELEASES[-1].name[:2]), 100)
    coming = {f"{year}.{month}" for year in years for month in ("05", "11")}
    return sorted(name for name in {*_CHANGES, *coming} if name <= last)
