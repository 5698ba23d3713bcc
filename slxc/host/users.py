"""Each user with the ids that all nodes give them."""

import getpass
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import count
from types import MappingProxyType

from slxc.spec import ClusterSpec
from slxc.spec.site import Host
from slxc.spec.users import SYSTEM_USERS

_OF_SERVICES = {"openldap", "sssd", "opensmtpd", "opensmtpq"}
_NONE: Mapping[str, int] = MappingProxyType({})


@dataclass(frozen=True)
class Account:
    name: str
    uid: int
    group: str
    gid: int
    groups: tuple[tuple[str, int], ...] = ()
    sudo: bool = True
    is_only_in_dump: bool = False


STOCK = (
    Account("user1", 1001, "group1", 2001),
    Account("user2", 1002, "group1", 2001),
    Account("user3", 1003, "group2", 2002),
)
"""As in images/layers/base."""


def host_user(host: Host) -> Account:
    """One that stands in for root has no ids yet."""
    if host.user == "root" or (os.getuid() == 0 and not host.user):
        return Account("root", 0, "root", 0)
    if (uid := os.getuid()) == 0:
        return replace(STOCK[0], name=str(host.user), uid=0)
    if host.user:
        return Account(host.user, uid, "host", os.getgid())
    try:
        name = getpass.getuser()
    except (KeyError, OSError):  # CI containers often run as an id that has no account
        name = "host"
    name = re.sub(r"^[^A-Za-z_]|[^A-Za-z0-9_.-]", "_", name)[:27]
    name += "-host" if name in SYSTEM_USERS else ""
    return Account(name, uid, "host", os.getgid())


def accounts_of(
    spec: ClusterSpec, uids: Mapping[str, int] = _NONE, kept_gids: Mapping[str, int] = _NONE
) -> list[Account]:
    """Whoever has a uid that the host's user or a listed one needs gets another.

    Ids that a cluster has given out stay, since files have them.
    """
    gids = {each.group: each.gid for each in STOCK} | dict(kept_gids)

    def group(name: str) -> tuple[str, int]:
        if name not in gids:
            gids[name] = next(gid for gid in count(2001) if gid not in gids.values())
        return name, gids[name]

    accounts = {each.name: replace(each, uid=uids.get(each.name, each.uid)) for each in STOCK}
    claims: dict[int, str] = {}
    for user in spec.users:
        uid = user.uid or (
            accounts[user.name].uid if user.name in accounts else uids.get(user.name, 0)
        )
        groups = tuple(map(group, user.groups))
        accounts[user.name] = Account(user.name, uid, *group(user.group), groups, user.sudo)
        claims |= {user.uid: user.name} if user.uid else {}
    if spec.host:
        own = host_user(spec.host)
        known = accounts.get(own.name) or replace(own, uid=uids.get(own.name, 0))
        accounts[own.name] = replace(known, uid=own.uid or known.uid)
        claims |= {own.uid: own.name} if own.uid else {}
    for name in spec.services.accounting.dumped.users if spec.services.accounting else ():
        if name not in accounts and name not in SYSTEM_USERS | _OF_SERVICES:
            uid = uids.get(name, 0)
            accounts[name] = Account(name, uid, *group("group1"), sudo=False, is_only_in_dump=True)

    taken = {each.uid for each in accounts.values()} | set(uids.values())
    free = (uid for uid in count(1004) if uid not in taken)
    return [
        each
        if each.name == "root" or (each.uid and claims.get(each.uid, each.name) == each.name)
        else replace(each, uid=next(free))
        for each in accounts.values()
    ]
