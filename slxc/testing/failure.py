"""What a failed test shows of its cluster."""

import re
from pathlib import Path

import pytest

from slxc.cluster import Cluster, logs
from slxc.errors import SlxcError, last_lines
from slxc.report import gather, page_of
from slxc.testing.marker import temporary_folders

_MOST_NODES = 5


def log_sections(cluster: Cluster) -> list[tuple[str, str]]:
    sections = []
    for log in logs.choose(cluster):
        if log.daemon in ("munged", "registry") or log.node not in cluster.nodes[:_MOST_NODES]:
            continue
        try:
            text = last_lines(log.node.recent_log(log.daemon))
        except SlxcError as error:
            text = str(error)
        sections.append((f"End of the log of {log.daemon} on {log.node.name}", text))
    return sections


def write_report(cluster: Cluster, test: pytest.Item, since: float) -> Path:
    page = page_of(gather(cluster, since=since, title=test.nodeid))
    name = re.sub(r"[^\w-]+", "-", test.name, flags=re.ASCII)[:100].strip("-")
    path = temporary_folders(test).mktemp("slxc-report") / f"{name}.html"
    path.write_text(page, encoding="utf-8")
    return path
