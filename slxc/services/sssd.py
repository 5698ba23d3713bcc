"""sssd, by which every node gets its users from slapd."""

from dataclasses import replace
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Probe, Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Sssd(Service):
    name, order = "sssd", 15
    roles = frozenset(Role)
    daemons = (
        Daemon(
            "sssd",
            "/var/log/sssd.log",
            Probe(("getent", "passwd", "user1")),
            reads=("/etc/sssd/*", LAYOUT.user_list),
            writes=("/var/lib/sss",),
            stage=1,
            memory_mib=30,
            logs_times=False,
        ),
    )

    def is_on(self, spec: "ClusterSpec") -> bool:
        return spec.services.ldap

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        files = cluster.render({"ldap/sssd.conf": "/etc/sssd/sssd.conf"})
        return [replace(each, mode=0o600) for each in files]


SERVICE = Sssd()
