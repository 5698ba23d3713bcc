"""Actions that concern the clusters with which this one shares a slurmdbd."""

from collections.abc import Iterable
from dataclasses import dataclass

from slxc.connection.joining import share_resources
from slxc.connection.parting import leave_federation
from slxc.reconcile.actions.action import Action, Work
from slxc.state import record


@dataclass(frozen=True)
class LeaveFederation(Action):
    """That of a database which the cluster no longer uses."""

    old: record.Record

    def steps(self) -> Iterable[str]:
        yield f"leave the federation of {self.old.joined_cluster}"

    def apply(self, work: Work) -> None:
        leave_federation(work.cluster.backend, work.cluster.name, self.old)


@dataclass(frozen=True)
class ShareResources(Action):
    resources: tuple[str, ...]

    def apply(self, work: Work) -> None:
        share_resources(work.cluster.backend, str(work.wanted.spec.joined_cluster), self.resources)


@dataclass(frozen=True)
class AffectJoiners(Action):
    """It only names what the other actions cost the clusters that use this one's slurmdbd."""

    costs: tuple[str, ...]

    def losses(self) -> Iterable[str]:
        return self.costs

    def apply(self, work: Work) -> None:
        for cost in self.costs:
            work.progress.warn(f"This costs {cost}.")
