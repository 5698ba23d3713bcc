"""What a failed test shows of its cluster."""

import re
from pathlib import Path

import pytest

from slxc.cluster import logs
from slxc.cluster.cluster import Cluster, connection_of
from slxc.errors import SlxcError, last_lines
from slxc.report import gather, page_of
from slxc.testing.marker import temporary_folders

_MOST_NODES = 5


def log_sections(cluster: Cluster) -> list[tuple[str, str]]:
    sections = []
    shown = [node.name for node in cluster.nodes[:_MOST_NODES]]
    for log in logs.choose(connection_of(cluster)):
        if not log.daemon.log_explains_failures or log.node.name not in shown:
            continue
        try:
            text = last_lines(log.node.daemons.recent_log(log.daemon.name))
        except SlxcError as error:
            text = str(error)
        sections.append((f"End of the log of {log.daemon.name} on {log.node.name}", text))
    return sections


def write_report(cluster: Cluster, test: pytest.Item, since: float) -> Path:
    page = page_of(gather(connection_of(cluster), since=since, title=test.nodeid))
    name = re.sub(r"[^\w-]+", "-", test.name, flags=re.ASCII)[:100].strip("-")
    path = temporary_folders(test).mktemp("slxc-report") / f"{name}.html"
    path.write_text(page, encoding="utf-8")
    return path
