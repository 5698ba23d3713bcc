"""What a plan would destroy."""

import json
from collections.abc import Iterator

from slxc.cluster.numbering import Numbering
from slxc.cluster.reconcile import slurm_conf
from slxc.cluster.reconcile.lost_files import lost_files
from slxc.cluster.reconcile.plan import Plan, some_of
from slxc.cluster.record import nodes_in
from slxc.cluster.stamps import RELEASE
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.slurm.login import DEFAULT_TIMEOUT
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import expand, fold

_FIELDS = "JobID:|,UserName:|,Partition:|,BatchFlag:|,NodeList:|,ReqNodes:|"
_QUEUE = f"/usr/libexec/slxc/node-states >/dev/null && squeue --all --noheader --Format='{_FIELDS}'"


def losses_of(plan: Plan) -> list[str]:
    files: dict[str, list[str]] = {}
    names = list(dict.fromkeys([*plan.removed, *plan.replaced, *plan.updates]))
    for name, lost in zip(names, in_parallel(lambda n: lost_files(plan, n), names), strict=True):
        if lost:
            files.setdefault(lost, []).append(name)
    lines = [f"{lost} on {fold(nodes)}" for lost, nodes in files.items()]
    placement = plan.blueprint.spec.placement
    if moved := [n for n in plan.replaced if plan.state.hosts.get(n) != placement.get(n)]:
        lines.append(f"/local and /tmp of {fold(moved)}, which stay on the old host")
    return [*_jobs(plan), *_databases(plan), *lines]


def keeps_slurms_state(plan: Plan) -> bool:
    return plan.stamps[CONTROLLER].versions.get(RELEASE) == plan.blueprint.spec.slurm.release


def _has_database(record: str) -> bool:
    return "mariadb" in nodes_in(record)[CONTROLLER]


def _databases(plan: Plan) -> Iterator[str]:
    if CONTROLLER in plan.replaced:
        if not (keeps := keeps_slurms_state(plan)):
            yield "the queue and the job history, which another release of Slurm may not read"
        if _has_database(plan.state.record) and not (keeps and _has_database(plan.record)):
            yield "the accounting database"


def _jobs(plan: Plan) -> Iterator[str]:
    old, new = map(slurm_conf.partitions, plan.slurm_confs)
    partitions, users = old - new, _users_that_go(plan)
    disturbed, removed = set(plan.disturbed), set(plan.removed)
    # Jobs from before accounting belong to no account.
    gains_accounts = _has_database(plan.record) and not _has_database(plan.state.record)
    ends_all = plan.changes_vital_settings or gains_accounts
    if not (ends_all or partitions or users or disturbed) or CONTROLLER not in plan.stamps:
        return
    try:
        queue = plan.cluster.controller._ask(["sh", "-c", _QUEUE], timeout=DEFAULT_TIMEOUT).check()
    except SlxcError:
        yield "any job that the change touches, since Slurm cannot be asked"
        return
    lost = []
    for line in queue.stdout.splitlines():
        job, user, partition, is_batch, nodes, wanted = map(str.strip, line.split("|")[:6])
        if (
            ends_all
            or user in users
            or partitions.issuperset(partition.split(","))
            or (is_batch == "0" and CONTROLLER in disturbed)
            or (nodes and disturbed.intersection(expand(nodes)))
            or (wanted and removed.intersection(expand(wanted)))
        ):
            lost.append(f"job {job} of {user}")
    if lost:
        yield some_of(lost)


def _users_that_go(plan: Plan) -> set[str]:
    """Also those who get another uid."""
    uids = Numbering.of(plan.state.record).users
    listed = [each["name"] for each in json.loads(plan.state.record)["settings"].get("users", [])]
    now = {a.name: a.uid for a in Numbering.of(plan.record).accounts(plan.blueprint.spec)}
    return {name for name in {*listed, *now} if name in uids and uids[name] != now.get(name)}
