"""slurmdbd on MariaDB, with the accounts and QOS of cluster.toml."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.services.context import Context, Member, Role
from slxc.services.service import Daemon, Data, Probe, Service, listens
from slxc.services.shared_packages import shared_packages

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

_FIRST_STATEMENTS = f"{LAYOUT.configuration}/mariadb.sql"


class Accounting(Service):
    name, order = "accounting", 10
    roles = frozenset({Role.DATABASE})
    daemons = (
        Daemon(
            "mariadb",
            "/var/log/mariadb.log",
            Probe(("mariadb-admin", "ping")),
            reads=("/etc/mysql/*", _FIRST_STATEMENTS),
            stage=1,
            memory_mib=200,
        ),
        Daemon(
            "slurmdbd",
            "/var/log/slurm/slurmdbd.log",
            listens("slurmdbd"),
            reads=("/etc/slurm/slurmdbd.conf",),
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
            is_of_one_release=True,
        ),
    )

    def packages(self, spec: "ClusterSpec") -> set[str]:
        return shared_packages(spec)

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": cluster.node_with(Role.DATABASE),
            "AccountingStorageEnforce": "associations,limits,qos",
            **({"AccountingStorageTRES": "gres/gpu"} if cluster.spec.has_gpus else {}),
            "AccountingStoreFlags": "job_comment",
            "JobAcctGatherType": "jobacct_gather/linux",
        }

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        targets = {
            "slurm/slurmdbd.conf": "/etc/slurm/slurmdbd.conf",
            "mariadb/mariadb.cnf": "/etc/mysql/mariadb.conf.d/90-slxc.cnf",
            "mariadb/mariadb.sql": _FIRST_STATEMENTS,
            "boot/accounts": LAYOUT.accounts,
        }
        users = [each.name for each in cluster.accounts if each.name != "root"]
        return cluster.render(targets, accounting=cluster.spec.services.accounting, users=users)

    def files_while_off(self, cluster: Context) -> list[Entry]:
        return cluster.render({"slurm/sacct": "/usr/local/sbin/sacct"})


SERVICE = Accounting()
