"""The Slurm commands that a cluster's users have run.

The local machine records those that slxc starts. With [host], nodes record all others.
"""

import json
import os
import secrets
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Any

from slxc.backends import Stream
from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.command import RunningCommand
from slxc.errors import SlxcError, last_lines, printable
from slxc.parallel import in_parallel
from slxc.paths import cluster_folder
from slxc.slurm.login import DEFAULT_TIMEOUT, words_of
from slxc.spec.basics import COMMANDS, READY_JOB

_MOST_BYTES, _MOST_IN_FILE, _MOST_OF_A_NODE = 64 << 10, 16 << 20, 5000


@dataclass(frozen=True)
class Call:
    argv: list[str]
    time: datetime
    """When it began."""
    node: str
    user: str
    script: str | None = None
    """What sbatch was given, unless that was by --wrap."""
    status: int | None = None
    """None while it runs, and where it is not known."""
    stdout: str = ""
    stderr: str = ""
    seconds: float | None = None

    @property
    def output(self) -> str:
        return self.stdout + self.stderr

    def __str__(self) -> str:
        ending = "" if self.status is None else f"  # status {self.status} in {self.seconds:.2f} s"
        lines = [f"{self.time:%T} {self.user}@{self.node}$ {shlex.join(self.argv)}{ending}"]
        lines += [indent(self.script.rstrip(), "  < ", lambda _: True)] if self.script else []
        lines += [indent(last_lines(self.output), "  ")] if self.output else []
        return printable("\n".join(lines))


class Recorder:
    """It writes a call when that begins, and again when it ends."""

    def __init__(
        self, node: NodeConnection, argv: Sequence[str], user: str, script: bytes | None = None
    ) -> None:
        self._path, self._id = _path_for(node.cluster), secrets.token_hex(8)
        self._call = {"argv": list(argv), "time": time.time(), "node": node.name, "user": user}
        self._began, self._takes_script = time.monotonic(), argv[0] == "sbatch"
        self._seen = {None: bytearray((script or b"")[:_MOST_BYTES])} | {
            each: bytearray() for each in Stream
        }
        self._write({})

    def saw(self, stream: Stream | None, data: bytes) -> None:
        self._seen[stream] += data[: _MOST_BYTES - len(self._seen[stream])]

    def ended(self, status: int) -> None:
        self._write({"status": status, "seconds": time.monotonic() - self._began})

    def _write(self, ending: Mapping[str, object]) -> None:
        script, stdout, stderr = (each.decode(errors="replace") for each in self._seen.values())
        texts = {
            "script": (self._takes_script and script) or None,
            "stdout": stdout,
            "stderr": stderr,
        }
        line = json.dumps([self._id, {**self._call, **texts, **ending}])
        with suppress(OSError):  # a full disk is no reason for the command to fail
            self._path.parent.mkdir(exist_ok=True)
            flags = os.O_CREAT | os.O_WRONLY | os.O_APPEND
            with open(os.open(self._path, flags, 0o600), "wb", buffering=0) as file:
                file.write(f"{line}\n".encode())
                if file.tell() > _MOST_IN_FILE:
                    self._path.replace(self._path.with_suffix(".old"))


def start(
    cluster: ClusterConnection,
    node: NodeConnection,
    command: Sequence[str],
    *,
    user: str,
    env: Mapping[str, str] | None,
    workdir: str | None = None,
    tty: bool = False,
    recorder: Recorder | None = None,
) -> RunningCommand:
    """Starts a user's command, and records it if it is Slurm's or there is a `recorder`."""
    words, nodes_record = words_of(command), cluster.record.has_service("calls")
    # Only the node can read a script that is named by its path.
    if (
        not recorder
        and words
        and words[0] in COMMANDS
        and (words[0], nodes_record) != ("sbatch", True)
    ):
        recorder = Recorder(node, words, user)
    marks = {"SLXC_RECORDED": "1"} if recorder and nodes_record else {}
    running = node.start(words, user=user, env={**(env or {}), **marks}, workdir=workdir, tty=tty)
    running.observer = recorder
    return running


def calls_of(cluster: ClusterConnection, since: float) -> list[Call]:
    """The oldest first. Those of a node that is not running are missing."""

    def recorded_by(node: NodeConnection) -> list[dict[str, Any]]:
        with suppress(SlxcError):
            request = {"since": since, "most": _MOST_OF_A_NODE}
            found = node.call("slurm.calls", timeout=DEFAULT_TIMEOUT, **request)
            return [each | {"node": node.name} for each in found]
        return []

    nodes = cluster.running_nodes() if cluster.record.has_service("calls") else []
    found = [each for calls in in_parallel(recorded_by, nodes) for each in calls]
    found += dict(_lines_in(_path_for(cluster.name))).values()
    return [
        Call(time=datetime.fromtimestamp(each.pop("time"), UTC), **each)
        for each in sorted(found, key=lambda each: each["time"])
        if each["time"] >= since and f"--job-name={READY_JOB}" not in each["argv"]
    ]


def without_repeats(calls: list[Call]) -> list[str]:
    """Each as text. Launchers poll, so a run of calls that got the same answer is one."""
    runs = (
        list(run) for _, run in groupby(calls, lambda each: (each.argv, each.status, each.output))
    )
    return [str(run[0]) + f"\n  ({len(run)} times in a row)" * (len(run) > 1) for run in runs]


def forget(cluster: str) -> None:
    for suffix in (".old", ".jsonl"):
        _path_for(cluster).with_suffix(suffix).unlink(missing_ok=True)


def _path_for(cluster: str) -> Path:
    return cluster_folder(cluster) / "calls.jsonl"


def _lines_in(path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    for file in filter(Path.exists, [path.with_suffix(".old"), path]):
        for line in file.read_bytes().splitlines():
            with suppress(ValueError):  # a full disk has cut it short
                yield json.loads(line)
