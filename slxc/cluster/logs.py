"""The daemons' logs, across nodes."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from queue import Queue
from typing import NamedTuple

from slxc.connection.cluster import ClusterConnection
from slxc.connection.command import RunningCommand
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel
from slxc.services import Daemon

_MOST_UNREAD_LINES = 1000


class Log(NamedTuple):
    node: NodeConnection
    daemon: Daemon

    def read(self) -> str:
        return self.node.daemons.log(self.daemon.name)


def choose(
    cluster: ClusterConnection, node: str | None = None, daemon: str | None = None
) -> list[Log]:
    nodes = cluster.nodes.values() if node is None else [cluster.node(node)]
    logs = [Log(each, own) for each in nodes for own in each.daemons]
    if chosen := [log for log in logs if daemon in (None, log.daemon.name)]:
        return chosen
    raise SlxcError(
        f"{node or cluster.name} has no daemon {daemon!r}",
        cure=suggest(daemon or "", [log.daemon.name for log in logs]),
    )


def lines(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    for log, text in zip(logs, in_parallel(Log.read, logs), strict=True):
        for line in text.splitlines():
            yield log, line


def collect(logs: Sequence[Log], folder: Path) -> None:
    for log, text in zip(logs, in_parallel(Log.read, logs), strict=True):
        (folder / log.node.name).mkdir(parents=True, exist_ok=True)
        (folder / log.node.name / f"{log.daemon.name}.log").write_text(text, encoding="utf-8")


def follow(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    """The last lines of each log, then new ones as they come, until every node has stopped."""
    arrived: Queue[tuple[Log, str] | None] = Queue(_MOST_UNREAD_LINES)

    def relay(log: Log, tail: RunningCommand) -> None:
        unfinished = b""
        for _, data in tail.output:
            *whole, unfinished = (unfinished + data).split(b"\n")
            for line in whole:
                arrived.put((log, line.decode(errors="replace")))
        arrived.put(None)

    for log in logs:
        tail = log.node.begin("watching.follow", path=log.daemon.log)
        threading.Thread(target=relay, args=[log, tail], daemon=True).start()
    for _ in logs:
        yield from iter(arrived.get, None)
