"""What a failed test shows of its cluster."""

import re
from pathlib import Path
from zlib import crc32

import pytest

from slxc.cluster import logs
from slxc.cluster.calls import calls_of, without_repeats
from slxc.cluster.cluster import Cluster, connection_of
from slxc.cluster.job_outputs import job_outputs
from slxc.connection.crashes import crashes_on, distinct, explanation
from slxc.connection.node_states import slurm_states
from slxc.errors import SlxcError, excerpt
from slxc.parallel import in_parallel
from slxc.report import gather, page_of
from slxc.testing.marker import temporary_folders
from slxc.waiting import NotYet

_MOST_NODES, _MOST_CALLS, _MOST_OUTPUTS = 5, 40, 10


def sections_of(cluster: Cluster, since: float) -> list[tuple[str, str]]:
    crashes = explanation(connection_of(cluster).nodes.values(), since)
    last = [("Crashes", crashes)] if crashes else []
    return [*_calls(cluster, since), *_outputs(cluster, since), *_logs(cluster), *last]


def findings_since(cluster: Cluster, since: float) -> str:
    """Those of sanitizers."""
    if not (connection := connection_of(cluster)).record.has_sanitizers:
        return ""
    # A slurmstepd's last callbacks come after srun has returned.
    in_parallel(lambda node: node.call("slurm.await_ending_steps"), connection.running_nodes())
    crashes = crashes_on(connection.nodes.values(), since)
    return "\n".join(distinct(each for each in crashes if each.finding))


def _calls(cluster: Cluster, since: float) -> list[tuple[str, str]]:
    calls = without_repeats(calls_of(connection_of(cluster), since))
    earlier = [f"({len(calls) - _MOST_CALLS} earlier calls)"] * (len(calls) > _MOST_CALLS)
    return [("Calls to Slurm", "\n".join(earlier + calls[-_MOST_CALLS:]))] if calls else []


def _outputs(cluster: Cluster, since: float) -> list[tuple[str, str]]:
    try:
        slurm_states(connection_of(cluster).answering_controller())  # it fails sooner than scontrol
        found = job_outputs(connection_of(cluster), since, _MOST_OUTPUTS)
    except (SlxcError, NotYet):
        return []
    return [("Output of a job", f"{job}\n{text or '(nothing)'}") for job, text in found]


def _logs(cluster: Cluster) -> list[tuple[str, str]]:
    sections = []
    shown = [node.name for node in cluster.nodes[:_MOST_NODES]]
    for log in logs.choose(connection_of(cluster)):
        if not log.daemon.log_explains_failures or log.node.name not in shown:
            continue
        try:
            text = excerpt(log.node.daemons.recent_log(log.daemon.name))
        except SlxcError as error:
            text = str(error)
        if text.strip():
            sections.append((f"End of the log of {log.daemon.name} on {log.node.name}", text))
    return sections


def write_report(cluster: Cluster, test: pytest.Item, since: float) -> Path:
    page = page_of(gather(connection_of(cluster), since=since, title=test.nodeid))
    path = temporary_folders(test).mktemp("slxc-report") / f"{_file_name_of(test)}.html"
    path.write_text(page, encoding="utf-8")
    return path


def write_snapshot(cluster: Cluster, test: pytest.Item, folder: Path) -> Path:
    """A node that the test has killed or stopped is started first."""
    connection = connection_of(cluster)
    if any(each != "running" for each in map(connection.state().nodes.get, connection.nodes)):
        cluster.start()
    folder.mkdir(parents=True, exist_ok=True)
    # Tests of other files may have the same name.
    name = f"{_file_name_of(test)}-{crc32(test.nodeid.encode()):08x}.slxc"
    return cluster.snapshot(file=folder / name, yes=True).path


def _file_name_of(test: pytest.Item) -> str:
    return re.sub(r"[^\w-]+", "-", test.name, flags=re.ASCII)[:100].strip("-")
