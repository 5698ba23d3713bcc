"""What a failed test shows of its cluster."""

from slxc.cluster import Cluster, logs
from slxc.errors import SlxcError, last_lines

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
