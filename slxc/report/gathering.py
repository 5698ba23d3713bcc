"""Reads a cluster for a report. Only squeue needs a node to be running."""

import re
import time
from collections import defaultdict
from collections.abc import Mapping
from heapq import merge
from typing import Any

from slxc.cluster.calls import calls_of, without_repeats
from slxc.cluster.job_outputs import job_outputs
from slxc.cluster.logs import Log, by_request, choose, read_together
from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.crashes import crashes_on, distinct
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.report import job_sources, jobs, logs
from slxc.report.contents import Line, Report, Run
from slxc.report.redaction import Redactor
from slxc.report.workload import workload_of
from slxc.spec.basics import READY_JOB
from slxc.spec.hostlist import expand, fold
from slxc.spec.nodes import NodeGroup
from slxc.state.faults import history_of
from slxc.state.record import record_in

_MOST_CALLS, _MOST_OUTPUTS, _MOST_CRASHES = 500, 30, 50
_MOST_LOGS_OF_STOPPED_PACK = 20
_SLURM_CONF = "/etc/slurm/slurm.conf"
_FILES = (
    _SLURM_CONF,
    *(f"/etc/slurm/{each}.conf" for each in ("cgroup", "gres", "topology", "plugstack")),
    "/etc/enroot/enroot.conf",
)


def gather(cluster: ClusterConnection, *, since: float | None = None, title: str = "") -> Report:
    """What cannot be read is named among the report's omissions."""
    state = cluster.state()
    states, names = cluster.states(state), cluster.record.nodes_in(cluster.nodes)
    nodes: dict[str, str] = {name: states.get(name, "missing") for name in names}
    report = Report(cluster.name, cluster.backend.name, time.time(), nodes, title, since)
    report.packs = {name: each.packed for name, each in cluster.nodes.items() if each.packed}
    report.faults = [each for each in history_of(state) if logs.is_after(each.ended, since)]
    # First, so that the files below tell of every job that it knows.
    controller = cluster.answering_controller()
    queued = _queue(controller, report)
    files, recorded = _controllers_files(controller, report)
    all_logs = _logs(cluster, states, report)
    report.made = time.time()

    # A job may start under one controller, and end under the other.
    of_slurmctld = merge(
        *(log for log in all_logs if log and log[0].daemon == "slurmctld"),
        key=lambda line: line.time or 0,
    )
    runs = jobs.merged(job_sources.logged_runs(of_slurmctld), recorded, queued)
    _add_runs(report, runs, _cpus_in(record_in(state).settings))
    _add_lines(report, all_logs)

    redact = Redactor(record_in(state).settings)
    report.files = {"cluster.toml": redact.cluster_toml}
    report.files |= {path: redact(text) for path, text in files.items()}
    report.lines = [each._replace(text=logs.shortened(redact(each.text))) for each in report.lines]
    report.calls = [(redact(line), redact(rest)) for line, rest in _calls(cluster, report)]
    for text in distinct(crashes_on(cluster.nodes.values(), since or 0))[-_MOST_CRASHES:]:
        line, _, rest = redact(text).partition("\n")
        report.crashes.append((line, rest))
    if queued is not None:
        report.outputs = [(redact(job), redact(text)) for job, text in _outputs(cluster, report)]
    for run in report.runs:
        run.name = redact(run.name)
    return report


def _queue(controller: NodeConnection, report: Report) -> list[Run] | None:
    if (state := report.nodes[controller.name]) != "running":
        cause = f"{controller.name} is {state}"
    else:
        try:
            return job_sources.queued_runs(controller)
        except SlxcError as error:
            cause = "slurmctld does not answer" if error.details else error.brief
    report.omissions.append(
        f"Jobs that wait are missing, since {cause}. "
        "Those shown as running have no name, and may have ended."
    )
    return None


def _calls(cluster: ClusterConnection, report: Report) -> list[tuple[str, str]]:
    found = without_repeats(calls_of(cluster, report.since or 0))
    if len(found) > _MOST_CALLS:
        report.omissions.append(f"All but the last {_MOST_CALLS} calls are left out.")
    return [
        (line, rest) for line, _, rest in (each.partition("\n") for each in found[-_MOST_CALLS:])
    ]


def _outputs(cluster: ClusterConnection, report: Report) -> list[tuple[str, str]]:
    try:
        return job_outputs(cluster, report.since or 0, _MOST_OUTPUTS)
    except SlxcError as error:
        report.omissions.append(f"The output of jobs is missing: {error.brief}.")
        return []


def _controllers_files(
    controller: NodeConnection, report: Report
) -> tuple[dict[str, str], list[Run]]:
    def read(path: str) -> str:
        return controller.read(path).decode(errors="replace")

    try:
        files = {path: text for path in _FILES if (text := read(path))}
        pairs = re.findall(r'(?im)^\s*(JobComp\w+)\s*=\s*"?([^\s"#]+)', files.get(_SLURM_CONF, ""))
        conf = {key.lower(): value for key, value in pairs}
        if conf.get("jobcomptype", "").endswith("filetxt"):
            records = read(conf.get("jobcomploc", "/var/log/slurm_jobcomp.log"))
            if not records and report.nodes[controller.name] != "running":
                report.omissions.append(
                    "Jobs that ended may lack their names while the controller is off."
                )
            return files, list(job_sources.recorded_runs(records, report.made))
    except SlxcError as error:
        report.omissions.append(f"The files of {controller.name} are missing: {error.brief}.")
        return {}, []
    report.omissions.append(
        "Jobs that Slurm has forgotten have no name, since JobCompType is not jobcomp/filetxt."
    )
    return files, []


def _logs(
    cluster: ClusterConnection, states: Mapping[str, str], report: Report
) -> list[list[Line]]:
    left_out: list[str] = []
    unread: defaultdict[str, set[str]] = defaultdict(set)

    def read(group: list[Log]) -> list[Line]:
        """Those of a pack's nodes count as one, or they would crowd out that of slurmctld."""
        (node, daemon), name = group[0], group[0].node.container.name
        if len(group) > _MOST_LOGS_OF_STOPPED_PACK and states.get(name) != "running":
            left_out.append(name)
            return []
        is_marked = report.since is not None and not daemon.logs_times
        try:
            texts = [node.daemons.recent_log(daemon.name)] if is_marked else read_together(group)
        except SlxcError as error:
            unread[error.brief.replace(name, "NODE")].add(name)
            return []
        of_each = (
            logs.lines_of(text, log.node.name, daemon.name, report.made)
            for log, text in zip(group, texts, strict=True)
        )
        return list(merge(*of_each, key=lambda line: line.time or 0))

    found = in_parallel(read, by_request(choose(cluster)))
    for cause, nodes in unread.items():
        names = fold(nodes)
        report.omissions.append(f"Logs of {names} are missing: {cause.replace('NODE', names)}.")
    if left_out:
        report.omissions.append(
            f"The logs of the nodes in {fold(left_out)} are left out, since they are slow to read "
            "while those containers do not run. `slxc logs` has them."
        )
    return found


def _cpus_in(settings: dict[str, Any]) -> int:
    usual = NodeGroup()
    groups = settings.get("nodes", [{}])
    return sum(len(expand(e.get("names", usual.names))) * e.get("cpus", usual.cpus) for e in groups)


def _add_runs(report: Report, runs: list[Run], cpus: int) -> None:
    runs = [run for run in runs if logs.is_after(run.end, report.since)]
    # The cluster's first job would stretch the charts back to its start.
    report.workload = workload_of([e for e in runs if e.name != READY_JOB], cpus, report.made)
    report.runs = jobs.latest(runs)
    if len(report.runs) < len(runs):
        report.omissions.append(
            f"{len(runs) - len(report.runs):,} of {len(runs):,} runs of jobs are left out: those "
            f"that wait, and then the oldest. A page holds {jobs.MOST_RUNS:,} runs, "
            f"with {jobs.MOST_BARS:,} bars between them."
        )


def _add_lines(report: Report, all_logs: list[list[Line]]) -> None:
    recent = [[each for each in log if logs.is_after(each.time, report.since)] for log in all_logs]
    report.lines = logs.merged(recent)
    if (total := sum(map(len, recent))) > len(report.lines):
        report.omissions.append(
            f"{total - len(report.lines):,} of {total:,} log lines are left out, from the start "
            f"of the longest logs. A page holds {logs.MOST_LINES:,}, and `slxc logs` has them all."
        )
