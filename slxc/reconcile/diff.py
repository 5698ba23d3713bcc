"""The actions that lead from the observed cluster to the wanted one, in their order.

It is pure. After a crash at any point, the next diff finds what is left to do.
"""

from collections.abc import Collection, Iterable, Iterator

from slxc.nodes import NodeSpec
from slxc.reconcile import upgrade
from slxc.reconcile.actions import Action, cluster, containers, daemons, files
from slxc.reconcile.comparison import Comparison
from slxc.reconcile.lost_jobs import jobs_without_account, lost_jobs, withdrawn_names
from slxc.reconcile.sharing import actions_on_other_clusters
from slxc.reconcile.succession import arrival_of, departure_of
from slxc.reconcile.wanted import Wanted
from slxc.services import CoreService, Role
from slxc.state.fingerprints import IMAGE, RECONFIGURE, UNCONFIRMED
from slxc.state.observed import Observed


def diff(wanted: Wanted, observed: Observed) -> list[Action]:
    nodes = Comparison(wanted, observed)
    # slurmctld has to hear of nodes that went, and to know new ones before they call.
    first = nodes.control_nodes if nodes.has_queue or nodes.kept else []
    later = [name for name in wanted.nodes if name not in first]
    # A new login or backup may be waiting for a controller that stays and has yet to be updated.
    awaited_first = [name for name in first if name == nodes.controller]
    # A new controller fills the database as it starts.
    is_new = nodes.controller not in nodes.kept
    early = [n for n in wanted.record.nodes_with(Role.DATABASE) if n in nodes.kept and is_new]
    database, with_controller, last = upgrade.waves(nodes)
    first = [name for name in first if name not in database]
    phases: list[Iterable[Action]] = [
        _prepare(nodes),
        actions_on_other_clusters(nodes),
        _withdraw_accounts(nodes),
        [containers.Remove(tuple(departure_of(name, nodes) for name in nodes.removed))],
        [_repack(nodes)],
        [_replace(nodes, database), *_start_new(nodes, database), upgrade.conversion(database)],
        [_replace(nodes, with_controller)],
        _start_new(nodes, first),
        _start_kept(nodes, [name for name in first if name != nodes.controller]),
        [_update_files(nodes, early), _start_daemons(nodes, early)],
        _await_new(nodes, awaited_first),
        [_replace(nodes, last)],
        _start_kept(nodes, [*awaited_first, *later]),
        _update_kept(nodes, [name for name in nodes.kept if name not in early]),
        _start_new(nodes, later),
        _await_new(nodes, [name for name in wanted.nodes if name not in awaited_first]),
        _finish(nodes),
    ]
    return [action for phase in phases for action in phase if action.has_work]


def diff_of_files(nodes: Comparison, also_changed: Collection[str]) -> list[Action]:
    """For a cluster whose nodes all stay and run."""
    return [each for each in _change_files(nodes, nodes.kept, also_changed) if each.has_work]


def _prepare(nodes: Comparison) -> Iterator[Action]:
    wanted, observed, found = nodes.wanted, nodes.observed, nodes.observed.nodes
    # A builder that has Slurm's build tree is worth keeping.
    builders = () if wanted.has_own_slurm else observed.builders
    yield containers.RemoveLeftovers((*observed.unstarted, *builders))
    # Before any change, so that a failed build leaves the cluster as it was.
    images = {
        wanted.nodes[name].image: image
        for name in reversed(nodes.kept)
        if (image := found[name].fingerprints.get(IMAGE))
    }
    yield containers.Build((*nodes.replaced, *nodes.added), images)
    yield containers.Reconnect(
        tuple(n for n in wanted.nodes if n in found and not found[n].is_connected)
    )
    yield cluster.UndoFaults(observed.faults)
    by_a_fault = {
        name for fault in observed.faults if fault.kind == "freeze" for name in fault.nodes
    }
    yield containers.Thaw(
        tuple(n for n in nodes.kept if found[n].state == "frozen" and n not in by_a_fault)
    )
    yield upgrade.beginning(nodes)
    # Format 1 keeps its record, since its nodes lack what a newer one would promise.
    if wanted.record != observed.record and observed.format > 1:
        yield cluster.SaveRecord(wanted.record)


def _withdraw_accounts(nodes: Comparison) -> Iterator[Action]:
    if nodes.keeps_database:
        yield cluster.WithdrawAccounts(*withdrawn_names(nodes), jobs_without_account(nodes))


def _repack(nodes: Comparison) -> Action:
    change, old = nodes.repacking, nodes.present_places
    running = (name for name in nodes.kept if name in old.nodes and nodes.runs(name))
    leaving = set(change.leaving)
    to_stop = {
        pack: chosen
        for pack in running
        if (chosen := tuple(each for each in old.nodes[pack].packed if each in leaving))
    }
    return containers.Repack(change, to_stop)


def _replace(nodes: Comparison, names: list[str]) -> Action:
    return containers.Replace(
        tuple(departure_of(name, nodes) for name in names),
        tuple(arrival_of(name, nodes) for name in names),
        upgrade.steps_on(names, nodes),
    )


def _start_new(nodes: Comparison, names: list[str]) -> Iterator[Action]:
    replaced, added = ([n for n in names if n in each] for each in (nodes.replaced, nodes.added))
    yield containers.StartReplacements(tuple(replaced))
    yield containers.Add(tuple(arrival_of(name, nodes) for name in added))


def _await_new(nodes: Comparison, names: list[str]) -> Iterator[Action]:
    kept = set(nodes.kept)
    new = [nodes.wanted.nodes[name] for name in names if name not in kept]
    # Slurm says when a plain compute node is there, which saves a request to each.
    # In an upgrade it may still be speaking of the earlier one.
    is_sure = not nodes.release_changes
    yield daemons.AwaitDaemons(
        tuple(each.name for each in new if not (is_sure and _is_plain(each)))
    )


def _is_plain(node: NodeSpec) -> bool:
    further = [each for each in node.services if each.daemons and not isinstance(each, CoreService)]
    return node.roles == {Role.COMPUTE} and not further


def _start_kept(nodes: Comparison, names: list[str]) -> Iterator[Action]:
    stopped = {name for name in nodes.kept if nodes.observed.nodes[name].state == "stopped"}
    yield containers.Start(tuple(name for name in names if name in stopped))


def _update_kept(nodes: Comparison, names: list[str]) -> Iterator[Action]:
    found = nodes.observed.nodes
    if nodes.has_queue:
        jobs, cancelled = lost_jobs(nodes), jobs_without_account(nodes)
        others = jobs and tuple(each for each in jobs if each not in cancelled)
        yield cluster.EndJobs(
            tuple(nodes.wanted.record.nodes_in([*nodes.disturbed, *nodes.added])), others
        )
    # Before the files, since the old build may be what keeps a daemon from starting.
    outdated = {}
    if nodes.observed.record and nodes.observed.record.code is not None:
        outdated = {name: found[name].outdated_software for name in nodes.kept}
        outdated = {name: each for name, each in outdated.items() if each or not nodes.runs(name)}
    yield files.Reload(outdated)
    yield from _change_files(nodes, names, also_changed=outdated)


def _change_files(
    nodes: Comparison, names: list[str], also_changed: Collection[str]
) -> Iterator[Action]:
    found, controller = nodes.observed.nodes, nodes.controller
    yield _update_files(nodes, names)
    # The controller may wait for others' daemons, such as slapd. Those of Slurm wait for it.
    first, rest = _start_daemons(nodes, names).split(
        lambda node, daemon: (
            node == controller
            or (
                node in nodes.control_nodes
                and daemon in _apart_from_slurm(nodes.wanted.nodes[node])
            )
        )
    )
    yield first
    is_pending = controller in nodes.kept and RECONFIGURE in found[controller].fingerprints
    if reconfigures := nodes.will_reconfigure or is_pending:
        yield daemons.Reconfigure()
    yield rest
    changed = {*also_changed, *nodes.updated}
    unconfirmed = (n for n in nodes.kept if n in changed or UNCONFIRMED in found[n].fingerprints)
    yield daemons.Confirm(tuple(unconfirmed), reconfigures)


def _apart_from_slurm(node: NodeSpec) -> list[str]:
    return [each.name for each in node.daemons if not each.reads_slurm_conf]


def _update_files(nodes: Comparison, names: list[str]) -> Action:
    return files.UpdateFiles(tuple(_update_of(n, nodes) for n in names if n in nodes.changes))


def _update_of(name: str, nodes: Comparison) -> files.Update:
    found = nodes.observed.nodes[name]
    assert found.files
    return files.Update(
        name,
        nodes.changes[name],
        found.fingerprints[IMAGE],
        found.files.edited,
        is_certain=found.files.is_certain,
        to_stop=nodes.restarts(name),
        needs_reconfigure=name == nodes.controller and nodes.will_reconfigure,
    )


def _start_daemons(nodes: Comparison, names: list[str]) -> daemons.StartDaemons:
    stopped = {name: nodes.observed.nodes[name].stopped_daemons for name in names}
    return daemons.StartDaemons(
        stopped={name: each for name, each in stopped.items() if each},
        restarted={name: each for name in names if (each := nodes.restarts(name))},
        unknown=tuple(name for name in names if not nodes.runs(name)),
    )


def _finish(nodes: Comparison) -> Iterator[Action]:
    found = nodes.observed.nodes
    if nodes.has_queue and nodes.controller in nodes.added:
        yield cluster.CancelReadyJob()
    if nodes.has_queue:
        yield cluster.ReturnToService((*_touched(nodes), *nodes.repacking.arriving))
    yield upgrade.end(nodes)
    for script in nodes.wanted.scripts:
        has_run = {name for name in nodes.kept if script.fingerprint in found[name].fingerprints}
        yield cluster.RunScript(script, tuple(name for name in script.nodes if name not in has_run))


def _touched(nodes: Comparison) -> list[str]:
    """The compute nodes to resume. One that the user has set down stays so, if it is left alone."""
    found, disturbed = nodes.observed.nodes, set(nodes.disturbed)

    def was_absent(name: str) -> bool:
        return not (nodes.runs(name) and found[name].is_connected)

    were_all_missed = bool(nodes.observed.faults) or was_absent(nodes.controller)
    return [
        name
        for name in nodes.wanted.record.nodes_with(Role.COMPUTE)
        if were_all_missed or name in disturbed or was_absent(name) or found[name].stopped_daemons
    ]
