"""`pytest --slxc-gcov`: which lines of plugins in C ran. It imports nothing until it is on."""

import os
from collections import Counter
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from slxc.cluster import Cluster
    from slxc.spec import ClusterSpec

_COUNTS = pytest.StashKey[dict[str, Counter[int]]]()
_FROM_A_WORKER = "slxc_gcov"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("slxc")
    group.addoption("--slxc-gcov", action="store_true", help="measure coverage of plugins in C")
    group.addoption(
        "--slxc-gcov-report", metavar="FILE", help="as --slxc-gcov, and write LCOV's format to FILE"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.getoption("--slxc-gcov") or config.getoption("--slxc-gcov-report"):
        config.stash[_COUNTS] = {}


def instrumented(spec: "ClusterSpec", config: pytest.Config) -> "ClusterSpec":
    if _COUNTS not in config.stash:
        return spec
    plugins = (each.model_copy(update={"coverage": each.language == "C"}) for each in spec.plugins)
    return spec.model_copy(update={"plugins": tuple(plugins)})


def collect(cluster: "Cluster", spec: "ClusterSpec", config: pytest.Config) -> None:
    from slxc.cluster.cluster import connection_of
    from slxc.errors import SlxcError
    from slxc.nodes.installation import IN_NODES

    plugins = [each for each in spec.plugins if each.language == "C" and _COUNTS in config.stash]
    folders = {
        f"{IN_NODES.folder_of(each)}/": each.source if each.source.is_dir() else each.source.parent
        for each in plugins
    }
    for node in connection_of(cluster).nodes.values() if plugins else ():
        with suppress(SlxcError):  # the test has stopped the node
            if "slurmctld" in node.daemons.names and any(p.type == "job_submit" for p in plugins):
                node.daemons.stop("slurmctld")  # which writes its counts as it ends
                node.daemons.start(["slurmctld"])
            node.call("slurm.await_ending_steps")
            for path, line, count in node.call("gcov.counts"):
                for inside in filter(path.startswith, folders):
                    file = folders[inside].resolve() / path.removeprefix(inside)
                    config.stash[_COUNTS].setdefault(str(file), Counter())[line] += count


@pytest.hookimpl(trylast=True)  # after the last cluster has been removed
def pytest_sessionfinish(session: pytest.Session) -> None:
    if _COUNTS in session.config.stash and hasattr(session.config, "workeroutput"):
        counts = session.config.stash[_COUNTS]
        session.config.workeroutput[_FROM_A_WORKER] = {f: dict(each) for f, each in counts.items()}


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    for file, lines in getattr(node, "workeroutput", {}).get(_FROM_A_WORKER, {}).items():
        node.config.stash[_COUNTS].setdefault(file, Counter()).update(lines)


def pytest_terminal_summary(
    terminalreporter: "pytest.TerminalReporter", config: pytest.Config
) -> None:
    if (counts := config.stash.get(_COUNTS, None)) is None:
        return
    terminalreporter.section("coverage of plugins in C")
    for file, lines in sorted(counts.items()):
        ran = sum(map(bool, lines.values()))
        missing = f", missing {_missing(lines)}" if ran < len(lines) else ""
        share = f"{ran} of {len(lines)} lines ({100 * ran // len(lines)}%)"
        terminalreporter.line(f"{os.path.relpath(file)}: {share}{missing}")
    if not counts:
        terminalreporter.line("No cluster that the fixture started had a plugin in C.")
    if report := config.getoption("--slxc-gcov-report"):
        (path := Path(config.invocation_params.dir, report)).parent.mkdir(
            parents=True, exist_ok=True
        )
        path.write_bytes(os.fsencode("".join(_lcov(*each) for each in sorted(counts.items()))))


def _missing(lines: Counter[int]) -> str:
    runs = (list(run) for ran, run in groupby(sorted(lines), lambda n: lines[n] > 0) if not ran)
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)


def _lcov(file: str, lines: Counter[int]) -> str:
    counts = "".join(f"DA:{number},{count}\n" for number, count in sorted(lines.items()))
    totals = f"LF:{len(lines)}\nLH:{sum(map(bool, lines.values()))}\n"
    return f"SF:{file}\n{counts}{totals}end_of_record\n"
