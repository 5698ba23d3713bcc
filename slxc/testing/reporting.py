"""What the plugin adds to pytest's results. Like plugin.py, it imports nothing until needed."""

import os
from collections.abc import Generator
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING

import pytest

from slxc.testing.fixtures import BEGAN, Loan, loan_to

if TYPE_CHECKING:
    from slxc.cluster import Cluster

# Keys of a result's user_properties, since that is what a worker of pytest-xdist sends home.
_KEPT = "slxc_kept_cluster"
_REPORT = "slxc_report"
_SNAPSHOT = "slxc_snapshot"
_AS_ROOT = "slxc_as_root"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    loan = loan_to(item)
    if loan and report.when == "call":
        from slxc.testing.environment import runs_jobs_as_root

        if runs_jobs_as_root(loan.cluster):
            report.user_properties.append((_AS_ROOT, True))
    if report.when == "call" and report.passed and (loan or os.environ.get("SLXC_RUN")):
        _fail_for_findings(item, report, loan)
    if report.failed and (loan or os.environ.get("SLXC_RUN")):
        try:
            _explain(item, report, loan)
        except Exception as error:  # whatever it is, the test's own failure matters more
            report.sections.append(("slxc could not write a report", str(error) or repr(error)))
        if (folder := item.config.getoption("--slxc-snapshot")) and report.when != "teardown":
            _save(item, report, loan, folder)
        if item.config.getoption("--slxc-keep") and report.when != "teardown":
            report.user_properties.append((_KEPT, _keep(loan)))
    return report


def _fail_for_findings(item: pytest.Item, report: pytest.TestReport, loan: Loan | None) -> None:
    from slxc.errors import SlxcError
    from slxc.testing.failure import findings_since

    with suppress(SlxcError):  # the test has stopped or removed its cluster
        cluster = loan.cluster if loan else _cluster_of_the_run(os.environ["SLXC_RUN"])
        if findings := findings_since(cluster, item.stash[BEGAN]):
            report.outcome, report.longrepr = "failed", f"A sanitizer found a fault.\n{findings}"


@cache
def _cluster_of_the_run(name: str) -> "Cluster":
    from slxc.cluster import attach

    return attach(name)


def _save(item: pytest.Item, report: pytest.TestReport, loan: Loan | None, folder: str) -> None:
    from slxc.errors import SlxcError
    from slxc.testing.failure import write_snapshot

    try:
        cluster = loan.cluster if loan else _cluster_of_the_run(os.environ["SLXC_RUN"])
        path = write_snapshot(cluster, item, item.config.invocation_params.dir / folder)
        report.user_properties.append((_SNAPSHOT, str(path)))
    except (SlxcError, OSError) as error:
        report.sections.append(("slxc could not save a snapshot", str(error)))


def _keep(loan: Loan | None) -> str:
    from slxc.cluster.temporary import keep

    if loan:
        loan.pool.keep(loan.cluster)
        return loan.cluster.name
    keep(name := os.environ["SLXC_RUN"])
    return name


def _explain(item: pytest.Item, report: pytest.TestReport, loan: Loan | None) -> None:
    from slxc.cluster import attach
    from slxc.testing.failure import sections_of, write_report

    cluster = loan.cluster if loan else attach(os.environ["SLXC_RUN"])
    report.sections += sections_of(cluster, item.stash[BEGAN])
    # `slxc run` writes one for the whole run, and then removes pytest's temporary folders.
    if loan or item.config.getini("slxc_env"):
        path = write_report(cluster, item, item.stash[BEGAN])
        report.user_properties.append((_REPORT, str(path)))


def pytest_terminal_summary(terminalreporter: "pytest.TerminalReporter") -> None:
    for report in (*terminalreporter.getreports("failed"), *terminalreporter.getreports("error")):
        properties = dict(getattr(report, "user_properties", ()))
        if path := properties.get(_REPORT):
            terminalreporter.line(f"slxc wrote a report of {report.nodeid}: {path}")
        if path := properties.get(_SNAPSHOT):
            terminalreporter.line(f"slxc saved the cluster of {report.nodeid}: {path}")
        if name := properties.get(_KEPT):
            terminalreporter.line(
                f"slxc kept the cluster of {report.nodeid}. Enter it with "
                f"`slxc shell --name {name}`, and remove it with `slxc down --name {name}`."
            )
    ran = (*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed"))
    if any((_AS_ROOT, True) in map(tuple, getattr(each, "user_properties", ())) for each in ran):
        terminalreporter.line(
            "slxc ran jobs as root, whom the limits of partitions and accounts do not bind. "
            'For an ordinary user, give the cluster marker host={"user": "user1"}.'
        )
