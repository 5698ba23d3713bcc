"""The addresses, uids and gids that a cluster has given out. They stay while it changes."""

import json
from dataclasses import dataclass, field
from ipaddress import IPv4Network
from itertools import count

from slxc.host import Account, accounts_of
from slxc.spec import ClusterSpec

_FIRST_HOST = 2  # after the gateway


@dataclass(frozen=True)
class Numbering:
    hosts: dict[str, int] = field(default_factory=dict)
    users: dict[str, int] = field(default_factory=dict)
    groups: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, record: str) -> "Numbering":
        return cls(**json.loads(record or "{}").get("numbers", {}))

    def extended(self, spec: ClusterSpec) -> "Numbering":
        """A node that is gone frees its address. A user's ids stay taken, as their home does."""
        kept = {name: self.hosts[name] for name in spec.hostnames if name in self.hosts}
        taken = set(kept.values())
        free = (number for number in count(_FIRST_HOST) if number not in taken)
        accounts = self.accounts(spec)
        return Numbering(
            {name: kept.get(name) or next(free) for name in spec.hostnames},
            self.users | {each.name: each.uid for each in accounts},
            self.groups | dict(pair for a in accounts for pair in [(a.group, a.gid), *a.groups]),
        )

    def accounts(self, spec: ClusterSpec) -> list[Account]:
        return accounts_of(spec, self.users, self.groups)

    def addresses(self, subnet: IPv4Network) -> dict[str, str]:
        return {name: str(subnet[number]) for name, number in self.hosts.items()}
