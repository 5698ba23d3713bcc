"""A cluster's use of a slurmdbd, its own or another's, and the accounts that it has there."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT
from slxc.render import text_file
from slxc.services.context import Context, Member, Role
from slxc.services.service import Service

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


def resources_of(spec: "ClusterSpec") -> list[str]:
    """Those that the database counts, besides CPUs, memory and the like."""
    given = spec.slurm.setting("AccountingStorageTRES") or "gres/gpu" * spec.has_gpus
    return [each for each in dict.fromkeys([*given.split(","), *_with_limits(spec)]) if each]


def _with_limits(spec: "ClusterSpec") -> list[str]:
    return spec.services.accounting.dumped.resources if spec.services.accounting else []


def _host_of(cluster: Context) -> str:
    return cluster.joined.database_host if cluster.joined else cluster.node_with(Role.DATABASE)


class Accounts(Service):
    name, order = "accounts", 10
    roles = frozenset({Role.CONTROLLER})

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(spec.services.accounting)

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {
            "AccountingStorageType": "accounting_storage/slurmdbd",
            "AccountingStorageHost": _host_of(cluster),
            "AccountingStorageEnforce": "associations,limits,qos",
            **({"AccountingStorageTRES": "gres/gpu"} if cluster.spec.has_gpus else {}),
            "AccountingStoreFlags": "job_comment",
            "JobAcctGatherType": "jobacct_gather/linux",
        }

    def slurm_flags(self, cluster: Context) -> Mapping[str, Sequence[str]]:
        return {"AccountingStorageTRES": _with_limits(cluster.spec)}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        accounting = cluster.spec.services.accounting
        assert accounting
        dump = accounting.dumped
        users = [
            each.name
            for each in cluster.accounts
            if each.name != "root" and not each.is_only_in_dump
        ]
        return cluster.render(
            {"boot/accounts": LAYOUT.accounts}, accounting=accounting, dump=dump, users=users
        )

    def common_files(self, cluster: Context) -> list[Entry]:
        return [text_file(LAYOUT.database, f"{_host_of(cluster)}\n")]

    def files_while_off(self, cluster: Context) -> list[Entry]:
        return cluster.render({"slurm/sacct": "/usr/local/sbin/sacct"})


SERVICE = Accounts()
