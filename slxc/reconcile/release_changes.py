"""What a change of Slurm's release means for the queue and for the accounting database.

Each release has a folder of its own for them. A new one starts from a copy of the earlier one,
which stays until the change is finished. Until then, the cluster can go back to it.
"""

from dataclasses import dataclass

from slxc.nodes.volumes import folder_on_volume
from slxc.reconcile.wanted import Wanted
from slxc.services import Data, Role
from slxc.spec.releases import is_release, reads, steps_between
from slxc.state.fingerprints import RELEASE
from slxc.state.observed import Observed


@dataclass(frozen=True)
class ReleaseChange:
    data: Data
    earlier: str
    """The release that it had when no change was under way."""
    present: str
    wanted: str

    @property
    def is_upgrade(self) -> bool:
        return self.earlier != self.wanted and reads(self.wanted, self.earlier)

    @property
    def starts_afresh(self) -> bool:
        return not reads(self.wanted, self.earlier)

    @property
    def is_abandoned(self) -> bool:
        """Whether an unfinished change has led to a release that is not wanted any more."""
        return self.present not in (self.earlier, self.wanted)

    @property
    def obstacle(self) -> str:
        earlier, wanted = self.earlier, self.wanted
        if not (is_release(earlier) and is_release(wanted)):
            return "which another release of Slurm may not read"
        if wanted < earlier:
            return f"since Slurm cannot be downgraded from {earlier} to {wanted}"
        advice = steps_between(earlier, wanted)
        return f"since Slurm cannot go from {earlier} to {wanted} in one step. {advice}"

    def folder_of(self, release: str) -> str:
        return folder_on_volume(self.data, release)


def release_changes(wanted: Wanted, observed: Observed) -> list[ReleaseChange]:
    """Also those that are unfinished. The database comes first, as in Slurm's order."""
    changes = []
    for data in sorted(wanted.controller.data, key=lambda each: each.release_of != Role.DATABASE):
        if data.release_of and _has(observed, data):
            present, new = (
                present_release(data, observed),
                wanted.record.release_of(data.release_of),
            )
            earlier = observed.earlier_releases.get(data.name)
            if present and new and (earlier or present != new):
                changes.append(ReleaseChange(data, earlier or present, present, new))
    return changes


def present_release(data: Data, observed: Observed) -> str:
    """The record may be ahead of the node, after an `up` that was cut short."""
    if not (observed.record and data.release_of):
        return ""
    holders = observed.record.nodes_with(data.release_of)
    found = observed.nodes.get(holders[0]) if holders else None
    of_node = found.fingerprints.get(RELEASE) if found else None
    return of_node or observed.record.release_of(data.release_of) or ""


def _has(observed: Observed, data: Data) -> bool:
    nodes = observed.record.nodes.values() if observed.record else ()
    services = (service for node in nodes for service in node.known_services)
    return any(each.name == data.name for service in services for each in service.data)
