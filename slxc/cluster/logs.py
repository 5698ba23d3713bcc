"""The daemons' logs, across nodes."""

import threading
from collections.abc import Iterable, Iterator, Sequence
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
# Each takes four processes in its container.
_MOST_PACKED_TO_FOLLOW = 64


class Log(NamedTuple):
    node: NodeConnection
    daemon: Daemon

    @property
    def is_packed(self) -> bool:
        return self.node.container is not self.node

    def read(self) -> str:
        return self.node.daemons.log(self.daemon.name)


def choose(
    cluster: ClusterConnection, node: str | None = None, daemon: str | None = None
) -> list[Log]:
    nodes = (cluster.nodes | cluster.packed).values() if node is None else [cluster.node(node)]
    logs = [Log(each, own) for each in nodes for own in each.daemons]
    if chosen := [log for log in logs if daemon in (None, log.daemon.name)]:
        return chosen
    raise SlxcError(
        f"{node or cluster.name} has no daemon {daemon!r}",
        cure=suggest(daemon or "", [log.daemon.name for log in logs]),
    )


def by_request(logs: Iterable[Log]) -> list[list[Log]]:
    """Those of a pack's nodes are read together, and any other alone."""
    groups: dict[object, list[Log]] = {}
    for log in logs:
        groups.setdefault(log.node.container if log.is_packed else log, []).append(log)
    return list(groups.values())


def read_together(logs: Sequence[Log]) -> list[str]:
    """One of the lists of `by_request`."""
    if len(logs) == 1:
        return [logs[0].read()]
    found = logs[0].node.container.read_all([each.daemon.log for each in logs])
    return [found.get(each.daemon.log, b"").decode(errors="replace") for each in logs]


def _texts(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    groups = by_request(logs)
    for group, texts in zip(groups, in_parallel(read_together, groups), strict=True):
        yield from zip(group, texts, strict=True)


def lines(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    for log, text in _texts(logs):
        for line in text.splitlines():
            yield log, line


def collect(logs: Sequence[Log], folder: Path) -> None:
    for log, text in _texts(logs):
        (folder / log.node.name).mkdir(parents=True, exist_ok=True)
        (folder / log.node.name / f"{log.daemon.name}.log").write_text(text, encoding="utf-8")


def follow(logs: Sequence[Log]) -> Iterator[tuple[Log, str]]:
    """The last lines of each log, then new ones as they come, until every node has stopped."""
    if (count := sum(log.is_packed for log in logs)) > _MOST_PACKED_TO_FOLLOW:
        raise SlxcError(
            f"cannot follow the logs of {count} nodes that share containers",
            cure="Choose a node with --node, or name another daemon than slurmd.",
        )
    arrived: Queue[tuple[Log, str] | None] = Queue(_MOST_UNREAD_LINES)

    def relay(log: Log, tail: RunningCommand) -> None:
        unfinished = b""
        for _, data in tail.output:
            *whole, unfinished = (unfinished + data).split(b"\n")
            for line in whole:
                arrived.put((log, line.decode(errors="replace")))
        arrived.put(None)

    for log in logs:
        tail = log.node.container.begin("watching.follow", path=log.daemon.log)
        threading.Thread(target=relay, args=[log, tail], daemon=True).start()
    for _ in logs:
        yield from iter(arrived.get, None)
