"""slapd on the login node, with the cluster's users and groups."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Service, listens

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

_CONFIGURATION, _ENTRIES = "/etc/ldap/slapd.conf", "/etc/ldap/slxc.ldif"


class Ldap(Service):
    name, order = "ldap", 15
    roles = frozenset({Role.LOGIN})
    daemons = (
        Daemon(
            "slapd",
            "/var/log/slapd.log",
            listens("slapd"),
            reads=(_CONFIGURATION, _ENTRIES),
            writes=("/var/lib/slapd",),
            stage=0,
            logs_times=False,
        ),
    )

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return {"slapd", "ldap-utils", "sssd-ldap", "libnss-sss"}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        groups: dict[tuple[str, int], list[str]] = {}
        users = [each for each in cluster.accounts if each.name != "root"]
        for user in users:
            groups.setdefault((user.group, user.gid), [])
            for group in dict.fromkeys(user.groups):
                groups.setdefault(group, []).append(user.name)
        targets = {"ldap/slapd.conf": _CONFIGURATION, "ldap/entries.ldif": _ENTRIES}
        return cluster.render(targets, users=users, groups=groups)

    def common_files(self, cluster: Context) -> list[Entry]:
        return cluster.render({"ldap/server": LAYOUT.ldap, "ldap/ldap.conf": "/etc/ldap/ldap.conf"})


SERVICE = Ldap()
