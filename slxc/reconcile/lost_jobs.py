"""The jobs that a change would end."""

from collections.abc import Callable

from slxc.reconcile import slurm_conf
from slxc.reconcile.comparison import Comparison
from slxc.services import Role
from slxc.spec.accounting import Accounting
from slxc.state.observed import Job
from slxc.state.record import Dumped

_SHAPE_THE_QUEUE = ("slurm", "partitions", "nodes", "users")


def lost_jobs(nodes: Comparison) -> tuple[Job, ...] | None:
    """None if there may be some, and Slurm could not be asked."""
    if not nodes.has_queue:
        return ()
    if nodes.controller not in nodes.observed.nodes:
        is_touched = nodes.disturbed or any(map(nodes.changes_key, _SHAPE_THE_QUEUE))
        return None if is_touched or _tests_of_accounts(nodes) else ()
    tests = [*_tests_of_nodes(nodes), *_tests_of_settings(nodes), *_tests_of_accounts(nodes)]
    if not tests:
        return ()
    jobs = nodes.observed.jobs
    return None if jobs is None else tuple(job for job in jobs if any(test(job) for test in tests))


Tests = list[Callable[[Job], bool]]


def _tests_of_nodes(nodes: Comparison) -> Tests:
    record, wanted = nodes.present_places, nodes.wanted.record
    disturbed = {*record.nodes_in(nodes.disturbed), *nodes.repacking.leaving}
    removed = {*nodes.removed, *nodes.repacking.removed}.difference(wanted.compute_nodes)
    if not disturbed:
        return []
    # The srun or salloc of any other job runs on the login node.
    login_goes = not disturbed.isdisjoint(record.nodes_with(Role.LOGIN))
    return [
        lambda job: bool(disturbed & job.nodes or removed & job.required_nodes),
        lambda job: login_goes and not job.is_batch,
    ]


def _tests_of_settings(nodes: Comparison) -> Tests:
    old, new = map(slurm_conf.partitions, nodes.slurm_confs)
    tests: Tests = [lambda _: True] if nodes.changes_vital_settings else []
    if partitions := old - new:
        tests.append(lambda job: job.partitions <= partitions)
    if users := _users_that_go(nodes):
        tests.append(lambda job: job.user in users)
    return tests


def _users_that_go(nodes: Comparison) -> set[str]:
    """Also those who get another uid."""
    if not (record := nodes.observed.record):
        return set()
    uids, now = record.numbers.users, {each.name: each.uid for each in nodes.wanted.accounts}
    listed = [each["name"] for each in record.settings.get("users", [])]
    listed += [user for _, user in _members(record.dumped)]
    return {name for name in {*listed, *now} if name in uids and uids[name] != now.get(name)}


def _tests_of_accounts(nodes: Comparison) -> Tests:
    record, new = nodes.observed.record, nodes.wanted.spec.services.accounting
    if not (record and new):
        return []
    if not (nodes.keeps_database and (old := nodes.old_accounting)):
        return [lambda _: True]  # jobs from before this database belong to no account there
    users = [each.name for each in nodes.wanted.accounts if not each.is_only_in_dump]
    before, now = _permitted(old, [*users, *_users_that_go(nodes)]), _permitted(new, users)
    had, has = (_members(each.dumped) for each in (record, nodes.wanted.record))
    uses = {each for each in before - now if each[:2] not in has}
    members, qos = had - has - {each[:2] for each in now}, withdrawn_names(nodes)[1]

    def is_withdrawn(job: Job) -> bool:
        member = job.account, job.user
        return (*member, job.qos) in uses or member in members or job.qos in qos

    return [is_withdrawn] if uses or members or qos else []


def jobs_without_account(nodes: Comparison) -> tuple[Job, ...]:
    """Those of the lost jobs whose account, QOS or membership leaves the database."""
    tests = _tests_of_accounts(nodes) if nodes.keeps_database else []
    return tuple(job for job in nodes.observed.jobs or () if any(test(job) for test in tests))


def withdrawn_names(nodes: Comparison) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The accounts and the QOS that leave a database which stays."""
    old, new = nodes.old_accounting, nodes.wanted.spec.services.accounting
    if not (old and new and nodes.observed.record):
        return (), ()
    had, has = nodes.observed.record.dumped, nodes.wanted.record.dumped
    accounts = {"root", *has.members, *(each.name for each in new.all_accounts([]))}
    qos = {"normal", *has.qos, *(each.name for each in new.qos)}
    old_qos = [] if new.join else [*had.qos, *(each.name for each in old.qos)]
    return (
        tuple(n for n in [*had.members, *(e.name for e in old.accounts)] if n not in accounts),
        tuple(name for name in dict.fromkeys(old_qos) if name not in qos),
    )


def _permitted(table: Accounting, users: list[str]) -> set[tuple[str, str, str]]:
    return {
        (account.name, user, qos)
        for account in table.all_accounts(users)
        for user in account.users or ()
        for qos in account.qos or ["normal", *(each.name for each in table.qos)]
    }


def _members(dumped: Dumped) -> set[tuple[str, str]]:
    return {(account, user) for account, users in dumped.members.items() for user in users}
