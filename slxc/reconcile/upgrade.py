"""The parts of a diff that bring a cluster to another release of Slurm, in Slurm's own order."""

from slxc.nodes.volumes import folder_on_volume
from slxc.reconcile.actions import Action, daemons, releases
from slxc.reconcile.actions.action import on_nodes
from slxc.reconcile.comparison import Comparison
from slxc.services import Role
from slxc.state.fingerprints import RELEASE

_IN_ORDER = {"slurmdbd": " with its database", "slurmctld": "", "slurmd": "", "slurmds": ""}


def beginning(nodes: Comparison) -> Action:
    changes = nodes.release_changes
    earlier = {**nodes.observed.earlier_releases, **{e.data.name: e.earlier for e in changes}}
    to_make = tuple(each for each in changes if each.present != each.wanted)
    return releases.BeginReleaseChange(to_make, earlier)


def waves(nodes: Comparison) -> tuple[list[str], list[str], list[str]]:
    """The nodes to replace before the controller, with it, and once it answers."""
    if not nodes.release_changes:
        return [], nodes.replaced, []
    record = nodes.wanted.record
    database = set(record.nodes_with(Role.DATABASE)) - {nodes.controller}
    compute = set(record.nodes_with(Role.COMPUTE))
    return (
        [name for name in nodes.replaced if name in database],
        [name for name in nodes.replaced if name not in database | compute],
        [name for name in nodes.replaced if name in compute],
    )


def conversion(database: list[str]) -> Action:
    """The node's other daemons may need the controller, which may be stopped."""
    return daemons.AwaitDaemons(tuple(database), only=("slurmdbd",))


def steps_on(names: list[str], nodes: Comparison) -> tuple[str, ...]:
    if any(each.starts_afresh for each in nodes.release_changes):
        return ()
    return tuple(
        on_nodes(
            (f"upgrade {daemon}{more} from {old} to {node.release}", node.name)
            for daemon, more in _IN_ORDER.items()
            for node in map(nodes.wanted.nodes.__getitem__, names)
            if any(each.name == daemon for each in node.daemons)
            and (old := nodes.observed.nodes[node.name].fingerprints.get(RELEASE))
            and old < node.release
        )
    )


def end(nodes: Comparison) -> Action:
    wanted = nodes.wanted
    in_use = {
        each.name: folder_on_volume(each, wanted.record.release_of(each.release_of) or "")
        for each in wanted.controller.data
        if each.release_of
    }
    names = [*nodes.observed.earlier_releases, *(each.data.name for each in nodes.release_changes)]
    return releases.FinishReleaseChange({name: in_use.get(name, "") for name in names})
