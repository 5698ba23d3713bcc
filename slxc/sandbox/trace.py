"""What each plugin did during one command. slxc/guest/spank/trace.h has the other half."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

from slxc.cache import locked
from slxc.connection.agent import result_of
from slxc.connection.cluster import ClusterConnection
from slxc.connection.command import RunningCommand
from slxc.connection.node import NodeConnection
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.waiting import NotYet, TimedOut, wait_for

_CONTEXTS = ("", "local", "remote", "allocator", "slurmd", "job_script")
_NAMED_STEPS = {"4294967290": "interactive", "4294967291": "batch", "4294967292": "extern"}


@dataclass(frozen=True)
class Event:
    """A callback, or a phase of the runtime within one."""

    start_ms: float
    duration_ms: float | None
    """None if it never returned."""
    node: str
    process: str
    pid: int
    uid: int
    context: str
    job: str
    step: str
    task: str
    plugin: str
    callback: str
    phase: str
    result: str


def trace(
    cluster: ClusterConnection, run: Callable[[Mapping[str, str]], int]
) -> tuple[int, list[Event]]:
    """`run` gets the variables to run the command with, and returns its status."""
    token = secrets.token_hex(8)

    def record(node: NodeConnection) -> RunningCommand:
        recorder = node.begin("watching.trace", run=token)
        recorder.read_until(b"\n", None)
        return recorder

    with locked(f"trace-{cluster.name}", Progress()):
        nodes = cluster.running_nodes()
        recorders = in_parallel(record, nodes)
        try:
            status = run({"SLXC_TRACE": token})
            _wait_for_epilogs(cluster)
        finally:
            texts = in_parallel(
                lambda each: result_of("watching.trace", each.finish(b"", None, quiet=True)),
                recorders,
            )
    return status, timeline(
        {node.name: text for node, text in zip(nodes, texts, strict=True)}, token
    )


def _wait_for_epilogs(cluster: ClusterConnection) -> None:
    def have_ended() -> None:
        if jobs := cluster.login.ask(["squeue", "-h", "--states=COMPLETING"]).stdout:
            raise NotYet(jobs)

    with suppress(TimedOut):  # the timeline shows a callback that hangs
        wait_for("the epilogs", have_ended, timeout=10)


def timeline(texts: Mapping[str, str], token: str) -> list[Event]:
    """The run's events out of all that the nodes recorded, with times from the first."""
    found = [each for node, text in texts.items() for each in _events(node, text)]
    # --export may keep the variable from a step, and job scripts never have it.
    steps = {(each.job, each.step) for each, run in found if run == token and each.job}
    jobs = {job for job, _ in steps}
    ours = [
        each
        for each, run in found
        if run == token
        or (each.job, each.step) in steps
        or (each.context == "job_script" and each.job in jobs)
    ]
    ours.sort(key=lambda each: each.start_ms)
    return [replace(each, start_ms=each.start_ms - ours[0].start_ms) for each in ours]


def _events(node: str, text: str) -> Iterator[tuple[Event, str]]:
    """Each with the run that its process belongs to, if that is known."""
    begun: dict[str, list[tuple[Event, str]]] = {}
    for line in text.split("\n"):
        match line.split("\t"):
            case ["begin", now, pid, process, uid, context, plugin, callback, *ids, run]:
                job, step, task = ("" if each == "-1" else each for each in ids)
                step = _NAMED_STEPS.get(step, "" if context == "5" else step)
                where = node, process, int(pid), int(uid), _CONTEXTS[int(context)], job, step, task
                event = Event(_ms(now), None, *where, plugin, callback, "", "never returned")
                begun.setdefault(pid, []).append((event, run))
            case ["end", now, pid, result] if begun.get(pid):
                event, run = begun[pid].pop()
                yield replace(event, duration_ms=_ms(now) - event.start_ms, result=result), run
            case ["phase", start, pid, end, result, name] if begun.get(pid):
                event, run = begun[pid][-1]
                times = {"start_ms": _ms(start), "duration_ms": _ms(end) - _ms(start)}
                yield replace(event, phase=name, result=result, **times), run  # type: ignore[arg-type]
    yield from (each for unfinished in begun.values() for each in unfinished)


def _ms(nanoseconds: str) -> float:
    return int(nanoseconds) / 1e6
