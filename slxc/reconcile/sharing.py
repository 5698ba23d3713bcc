"""What a change means for the clusters that share a slurmdbd with this one."""

from collections.abc import Iterator

from slxc.reconcile.actions import Action, other_clusters
from slxc.reconcile.comparison import Comparison
from slxc.reconcile.lost_jobs import withdrawn_names
from slxc.services import Role
from slxc.services.accounts import resources_of
from slxc.spec.releases import reads


def actions_on_other_clusters(nodes: Comparison) -> Iterator[Action]:
    spec, record, old = nodes.wanted.spec, nodes.observed.record, nodes.old_accounting
    if record and old and old.federation and old.join not in (None, spec.joined_cluster):
        yield other_clusters.LeaveFederation(record)
    if spec.joined_cluster and (nodes.controller not in nodes.kept or nodes.updated):
        yield other_clusters.ShareResources(tuple(n for n in resources_of(spec) if "/" in n))
    if joiners := nodes.observed.joiners:
        costs = (cost.format(" and ".join(joiners)) for cost in _costs_to_joiners(nodes))
        yield other_clusters.AffectJoiners((*costs, *_left_behind(nodes)))


def _left_behind(nodes: Comparison) -> Iterator[str]:
    changes = (each for each in nodes.release_changes if each.data.release_of == Role.DATABASE)
    for new in (each.wanted for each in changes if each.is_upgrade and each.present != each.wanted):
        for name, old in nodes.observed.joiners.items():
            if not reads(new, old):
                yield f"the use of slurmdbd by {name}, whose Slurm {old} does not work with {new}"


def _costs_to_joiners(nodes: Comparison) -> Iterator[str]:
    old, new = nodes.observed.record, nodes.wanted.record
    if not (old and old.has_service("accounting")):
        return
    changes = (each for each in nodes.release_changes if each.data.release_of == Role.DATABASE)
    if not nodes.keeps_database or any(each.starts_afresh for each in changes):
        yield "the accounts and the job history of {}"
        return
    auths = {each.settings.get("slurm", {}).get("auth") for each in (old, new)}
    if len(auths) > 1 or old.nodes_with(Role.DATABASE) != new.nodes_with(Role.DATABASE):
        yield "the use of slurmdbd by {}, until you run `slxc up` there"
    yield from (f"the QOS {name} in {{}} too" for name in withdrawn_names(nodes)[1])
