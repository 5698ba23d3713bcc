"""Going back, after Slurm has refused a change or an upgrade has failed."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from slxc import reconcile
from slxc.cluster.planning import Planner
from slxc.errors import SlxcError
from slxc.reconcile import Action, Work
from slxc.reconcile.actions.cluster import SaveRecord
from slxc.reconcile.actions.containers import Add, Build, Remove, Replace
from slxc.reconcile.actions.daemons import Confirm
from slxc.reconcile.actions.releases import BeginReleaseChange
from slxc.spec import ClusterSpec, parse_spec
from slxc.spec.hostlist import expand, fold
from slxc.spec.nodes import NodeGroup
from slxc.spec.releases import DEFAULT_RELEASE
from slxc.state.observed import EARLIER_RELEASES
from slxc.state.record import Record, record_in


class UpgradeFailed(SlxcError):
    def __init__(self, cluster: str, cause: SlxcError, *, is_back: bool) -> None:
        if is_back:
            outcome = f"{cluster} is back on its earlier Slurm, with the queue and the database"
            cure = "Mend the cause, and run `slxc up` again. With --keep, a failed upgrade stays."
        else:
            outcome = f"{cluster} has kept the queue and the database as they were"
            cure = "Mend the cause and run `slxc up`, or run it with the earlier file to go back."
        details = "\n".join(filter(None, [cause.brief, cause.details]))
        super().__init__(f"the upgrade failed, and {outcome}", details=details, cure=cure)


def apply_or_go_back(actions: list[Action], work: Work, planner: Planner, *, keep: bool) -> None:
    """What fails is undone, unless the user wants to look at it."""
    if any(isinstance(each, BeginReleaseChange) for each in actions):
        _change_release(actions, work, planner, keep=keep)
        return
    ends = [index + 1 for index, each in enumerate(actions) if isinstance(each, Confirm)]
    undoable = actions[: ends[0]] if ends and not keep else []
    if undoable and isinstance(last := undoable[-1], Confirm):
        on_undo = partial(_restore_record, undoable, work, planner)
        with work.change.undone_if_refused(last.nodes, on_undo, fold(_departed(undoable))):
            reconcile.apply(undoable, work)
    reconcile.apply(actions[len(undoable) :], work)


def _departed(actions: list[Action]) -> list[str]:
    removed = [node for each in actions if isinstance(each, Remove) for node in each.nodes]
    replaced = [node for each in actions if isinstance(each, Replace) for node in each.old]
    return [each.name for each in removed + replaced]


def _restore_record(done: list[Action], work: Work, planner: Planner) -> None:
    has_other_nodes = any(isinstance(each, Add | Remove | Replace) for each in done)
    if planner.found and not has_other_nodes and any(isinstance(e, SaveRecord) for e in done):
        old, new = record_in(planner.found), work.wanted.record
        # The new users have their homes by now.
        numbers = old.numbers.model_copy(update=new.numbers.model_dump(include={"users", "groups"}))
        SaveRecord(old.model_copy(update={"numbers": numbers})).apply(work)


def _change_release(actions: list[Action], work: Work, planner: Planner, *, keep: bool) -> None:
    try:
        reconcile.apply(actions, work)
    except SlxcError as error:
        backend, found = planner.cluster.backend, planner.found
        is_upgrade = any(isinstance(each, BeginReleaseChange) and each.upgrades for each in actions)
        if not (is_upgrade and found and planner.cluster.state().annotations.get(EARLIER_RELEASES)):
            raise
        is_back = False
        # The record of an upgrade that was taken up again no longer tells what was before.
        if not keep and not found.annotations.get(EARLIER_RELEASES):
            work.progress.step("Going back to the earlier Slurm")
            with suppress(SlxcError):
                back = Planner.of(backend, with_slurm_of(record_in(found), planner.spec))
                undoing, its_work = back.plan(back.with_network(), work.progress)
                # The user has agreed to the loss of only those nodes.
                if _replaced_by(undoing) <= _replaced_by(actions):
                    reconcile.apply(undoing, its_work)
                    is_back = True
        raise UpgradeFailed(planner.spec.name, error, is_back=is_back) from None


def _replaced_by(actions: list[Action]) -> set[str]:
    """Or added."""
    return {name for each in actions if isinstance(each, Build) for name in each.nodes}


def with_slurm_of(record: Record, spec: ClusterSpec) -> ClusterSpec:
    """With the record's [slurm], and with the Slurm and the base image that each node had."""
    old = record.settings

    def as_before(group: NodeGroup) -> dict[str, Any]:
        tables = (each for each in old.get("nodes", []) if _shares_a_node(each, group))
        table: dict[str, Any] = next(tables, {})
        return dict(group) | {key: table.get(key) for key in ("slurm", "base_image")}

    accounting = spec.services.accounting
    of_database = accounting and dict(accounting) | {"slurm": record.accounting.get("slurm")}
    slurm = (record.code or {}).get("slurm", {})
    table = dict(spec) | {
        "slurm": slurm if "source" in slurm else {"version": DEFAULT_RELEASE} | slurm,
        "base_image": old.get("base_image"),
        "controller": dict(spec.controller) | {"slurm": old.get("controller", {}).get("slurm")},
        "services": dict(spec.services) | {"accounting": of_database},
        "nodes": [as_before(group) for group in spec.nodes],
    }
    return parse_spec(table, Path.cwd(), origin="the cluster's earlier Slurm")


def _shares_a_node(table: dict[str, Any], group: NodeGroup) -> bool:
    return not set(expand(table.get("names", NodeGroup().names))).isdisjoint(group.hostnames)
