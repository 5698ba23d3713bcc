"""`pytest --resume=FILE` leaves out the tests that FILE lists, and adds those that pass."""

import sys
from pathlib import Path

import pytest


def pytest_addoption(parser):
    parser.addoption("--resume", type=Path, metavar="FILE", help=__doc__)


def pytest_configure(config):
    if file := config.getoption("--resume"):
        config.pluginmanager.register(Resuming(file, is_worker=hasattr(config, "workerinput")))


class Resuming:
    def __init__(self, file, is_worker):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
        self.file, self.is_worker, self.failed = file, is_worker, set()
        self.passed = set(file.read_text().splitlines())

    def pytest_collection_modifyitems(self, config, items):
        config.hook.pytest_deselected(items=[each for each in items if each.nodeid in self.passed])
        items[:] = [each for each in items if each.nodeid not in self.passed]

    def pytest_runtest_logreport(self, report):
        if not report.passed:
            self.failed.add(report.nodeid)
        if report.failed and not self.is_worker:  # now, since a long run may never get to its end
            print(f"\n{report.nodeid}\n{report.longreprtext[-3000:]}", file=sys.__stdout__)
        # An interrupted test has a teardown and no call, so it takes both.
        if report.when == "call" and report.passed:
            self.passed.add(report.nodeid)
        is_over = report.when == "teardown" and report.nodeid in self.passed - self.failed
        if is_over and not self.is_worker:
            with self.file.open("a") as file:
                file.write(f"{report.nodeid}\n")

    def pytest_sessionfinish(self, session, exitstatus):
        if exitstatus == pytest.ExitCode.NO_TESTS_COLLECTED and self.passed:
            session.exitstatus = pytest.ExitCode.OK
