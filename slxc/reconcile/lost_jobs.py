"""The jobs that a change would end."""

from collections.abc import Callable

from slxc.reconcile import slurm_conf
from slxc.reconcile.comparison import Comparison
from slxc.services import Role
from slxc.spec.accounting import Accounting
from slxc.state.observed import Job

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
    disturbed, removed = set(nodes.disturbed), set(nodes.removed)
    if not disturbed:
        return []
    # The srun or salloc of any other job runs on the login node.
    login_goes = any(
        Role.LOGIN in node.roles for n, node in nodes.wanted.nodes.items() if n in disturbed
    )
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
    return {name for name in {*listed, *now} if name in uids and uids[name] != now.get(name)}


def _tests_of_accounts(nodes: Comparison) -> Tests:
    record, new = nodes.observed.record, nodes.wanted.spec.services.accounting
    if not (record and new):
        return []
    if not (old := nodes.old_accounting):
        return [lambda _: True]  # jobs from before accounting belong to no account
    withdrawn = _withdrawn(old, new, nodes)
    return [lambda job: (job.account, job.user, job.qos) in withdrawn] if withdrawn else []


def jobs_without_account(nodes: Comparison) -> tuple[Job, ...]:
    """Those of the lost jobs whose account, QOS or membership leaves the database."""
    tests = _tests_of_accounts(nodes) if nodes.old_accounting else []
    return tuple(job for job in nodes.observed.jobs or () if any(test(job) for test in tests))


def _withdrawn(old: Accounting, new: Accounting, nodes: Comparison) -> set[tuple[str, str, str]]:
    def permitted(table: Accounting, users: list[str]) -> set[tuple[str, str, str]]:
        return {
            (account.name, user, qos)
            for account in table.all_accounts(users)
            for user in account.users or ()
            for qos in account.qos or ["normal", *(each.name for each in table.qos)]
        }

    users = [each.name for each in nodes.wanted.accounts]
    return permitted(old, [*users, *_users_that_go(nodes)]) - permitted(new, users)
