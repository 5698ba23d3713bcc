"""slurmdbd on MariaDB."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.accounts import resources_of
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Data, Probe, Service, listens
from slxc.services.shared_packages import shared_packages

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

_FIRST_STATEMENTS = f"{LAYOUT.configuration}/mariadb.sql"
_RESOURCES = f"{LAYOUT.configuration}/resources"


class Accounting(Service):
    name, order = "accounting", 10
    roles = frozenset({Role.DATABASE})
    daemons = (
        Daemon(
            "mariadb",
            "/var/log/mariadb.log",
            Probe(("mariadb-admin", "ping")),
            reads=("/etc/mysql/*", _FIRST_STATEMENTS),
            writes=("/var/lib/mariadb",),
            stage=1,
            memory_mib=200,
        ),
        Daemon(
            "slurmdbd",
            "/var/log/slurm/slurmdbd.log",
            listens("slurmdbd"),
            reads=("/etc/slurm/slurmdbd.conf", _RESOURCES),
            stage=2,
            loads_slurm=True,
        ),
    )
    data = (
        Data(
            "accounting",
            "/var/lib/mysql",
            "mysql",
            "the accounting database",
            release_of=Role.DATABASE,
        ),
    )

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(spec.services.accounting) and not spec.joined_cluster

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return shared_packages(spec)

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        targets = {
            "slurm/slurmdbd.conf": "/etc/slurm/slurmdbd.conf",
            "mariadb/mariadb.cnf": "/etc/mysql/mariadb.conf.d/90-slxc.cnf",
            "mariadb/mariadb.sql": _FIRST_STATEMENTS,
        }
        if Role.CONTROLLER not in node.roles:  # which would add them once it missed them
            targets["boot/resources"] = _RESOURCES
        return cluster.render(targets, resources=resources_of(cluster.spec))


SERVICE = Accounting()
