"""The daemons' logs, across nodes."""

import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from queue import SimpleQueue
from typing import NamedTuple

from slxc.cluster.cluster import Cluster
from slxc.cluster.daemons import LOGS
from slxc.cluster.node import Node
from slxc.connection.command import RunningCommand
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel

# tail lives only as long as its input is open, so it ends with this process.
_FOLLOW = 'tail -n 10 -F -- "$1" 2>/dev/null & cat; kill $!'


class Log(NamedTuple):
    node: Node
    daemon: str

    def read(self) -> str:
        return self.node.log(self.daemon)


def choose(cluster: Cluster, node: str | None = None, daemon: str | None = None) -> list[Log]:
    nodes = cluster.nodes if node is None else [cluster.node(node)]
    logs = [Log(each, name) for each in nodes for name in each.daemons]
    if chosen := [log for log in logs if daemon in (None, log.daemon)]:
        return chosen
    raise SlxcError(
        f"{node or cluster.name} has no daemon {daemon!r}",
        cure=suggest(daemon or "", [log.daemon for log in logs]),
    )


def lines(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    for log, text in zip(logs, in_parallel(Log.read, logs), strict=True):
        for line in text.splitlines():
            yield log, line


def collect(logs: Sequence[Log], folder: Path) -> None:
    for log, text in zip(logs, in_parallel(Log.read, logs), strict=True):
        (folder / log.node.name).mkdir(parents=True, exist_ok=True)
        (folder / log.node.name / f"{log.daemon}.log").write_text(text, encoding="utf-8")


def follow(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    """The last lines of each log, then new ones as they come, until every node has stopped."""
    arrived: SimpleQueue[tuple[Log, str] | None] = SimpleQueue()

    def relay(log: Log, tail: RunningCommand) -> None:
        unfinished = b""
        for _, data in tail.output:
            *whole, unfinished = (unfinished + data).split(b"\n")
            for line in whole:
                arrived.put((log, line.decode(errors="replace")))
        arrived.put(None)

    for log in logs:
        command = ["sh", "-c", _FOLLOW, "follow", LOGS[log.daemon]]
        tail = log.node._start(command, user="root", env=None)
        threading.Thread(target=relay, args=[log, tail], daemon=True).start()
    for _ in logs:
        yield from iter(arrived.get, None)
