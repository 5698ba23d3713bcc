"""The record of the Slurm commands that are run in nodes, for whoever tests a launcher."""

from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.layout import LAYOUT, script_path
from slxc.services.context import Context, Role
from slxc.services.service import Service
from slxc.spec.basics import COMMANDS

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


class Calls(Service):
    name = "calls"
    roles = frozenset(Role)

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(spec.host)

    def common_files(self, cluster: Context) -> list[Entry]:
        # Without accounting, the script that says how to get it has the place before sacct.
        commands = (
            each for each in COMMANDS if each != "sacct" or cluster.spec.services.accounting
        )
        before = script_path("slurm-command")
        links = [Entry(f"{LAYOUT.before_commands}/{each}", link=before) for each in commands]
        return [Entry(LAYOUT.calls, mode=0o1777), *links]


SERVICE = Calls()
