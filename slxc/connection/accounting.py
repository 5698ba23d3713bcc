"""Whether a cluster has accounting, and whether that is up to date."""

import re
from contextlib import suppress

from slxc.connection.cluster import ClusterConnection
from slxc.errors import SlxcError
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.state.faults import in_force
from slxc.waiting import NotYet, wait_for

_SECONDS = 15


def require_accounting(cluster: ClusterConnection) -> None:
    if not cluster.present_record().has_service("accounts"):
        cure = "Add accounting = true under [services]."
        raise SlxcError(f"{cluster.name} has no accounting", cure=cure)


def wait_for_accounting(cluster: ClusterConnection) -> None:
    """Until the database knows what slurmctld does. Under a fault that may never be so."""

    def has_told_all() -> None:
        said = cluster.login.ask(["sdiag"], timeout=DEFAULT_TIMEOUT).stdout
        if re.search(r"DBD Agent queue size: *[1-9]", said):
            raise NotYet

    if not in_force(cluster.state()):
        with suppress(SlxcError):
            wait_for("accounting", has_told_all, timeout=_SECONDS)
