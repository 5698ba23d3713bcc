"""What both engines say of a cluster on several hosts."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from slxc.backends.protocol import HostFacts
from slxc.errors import SlxcError

Placement = Sequence[str | None]
"""The host of each node. None is that of the engine that slxc talks to."""


def other_hosts(placement: Placement) -> list[str]:
    return [host for host in dict.fromkeys(placement) if host]


def combined(own: HostFacts, others: Mapping[str, HostFacts], placement: Placement) -> HostFacts:
    """As of one host, which enforces what all do and is full when the first of them is."""
    if not others:
        return own
    for host, facts in others.items():
        if facts.architecture != own.architecture:
            raise SlxcError(
                f"the host {host} is {facts.architecture}, and this one is {own.architecture}",
                cure="All nodes run one image. Name only hosts of one architecture.",
            )
    hosts: dict[str | None, HostFacts] = {None: own, **{name: others[name] for name in others}}
    capacities = (
        memory * len(placement) // count
        for host, count in Counter(placement).items()
        if (memory := hosts[host].memory_mib)
    )
    return replace(
        own,
        limits={key: all(each.limits[key] for each in hosts.values()) for key in own.limits},
        memory_mib=min(capacities, default=None),
    )
