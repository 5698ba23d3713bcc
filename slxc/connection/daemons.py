"""The daemons of one node, and their logs."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Protocol

from slxc.errors import SlxcError, last_lines, suggest
from slxc.services import Daemon
from slxc.slurm.login import DEFAULT_TIMEOUT
from slxc.spec.basics import least_patience
from slxc.waiting import NotYet, TimedOut, wait_for

_SECONDS_IN_ONE_REQUEST = 2


def start_timeout() -> int:
    """Seconds. On a host that is too slow for Slurm's time-outs, a start is slow too."""
    return max(60, 4 * least_patience())


def probes_of(daemons: Iterable[Daemon]) -> dict[str, object]:
    """As the agent takes them."""
    return {each.name: (each.probe.command, each.probe.expected) for each in daemons}


class Refused(SlxcError):
    """A daemon does not take the files that it was given."""


class _Node(Protocol):
    name: str

    def call(self, function: str, *, timeout: float | None = None, **arguments: object) -> Any: ...

    def read(self, path: str) -> bytes: ...


class Daemons:
    def __init__(
        self,
        node: _Node,
        daemons: Iterable[Daemon],
        more_patience: int = 0,
        marks: dict[str, int] | None = None,
    ) -> None:
        """`more_patience` is in seconds, for a cluster that has much to do as it starts."""
        self._node, self._daemons = node, {each.name: each for each in daemons}
        self._more_patience = more_patience
        self.marks = {} if marks is None else marks
        """The size that each log had. The nodes of a pack use their container's."""
        self.logs = [each.log for each in self]
        """Those that are marked."""

    def __iter__(self) -> Iterator[Daemon]:
        return iter(self._daemons.values())

    def __getitem__(self, name: str) -> Daemon:
        if name not in self._daemons:
            brief = f"{self._node.name} has no daemon {name!r}"
            raise SlxcError(brief, cure=suggest(name, self._daemons))
        return self._daemons[name]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._daemons)

    def stop(self, name: str) -> None:
        self._node.call("daemons.stop", daemons=[self[name].name], patience=5)

    def start(self, names: Iterable[str] | None = None) -> None:
        """By default all. It returns once they answer."""
        self._await_answers(self.names if names is None else names, start=True)

    def wait_until_answering(self, names: Iterable[str]) -> None:
        self._await_answers(names, start=False)

    @property
    def patience(self) -> int:
        """For a start, in seconds."""
        return start_timeout() + self._more_patience

    def answers(self, name: str, timeout: float) -> bool:
        return not self._ask([self[name]], start=False, patience=0, timeout=timeout)["waiting"]

    def raise_if_any_failed(self) -> None:
        self._raise_for(self._node.call("daemons.failures"))

    def log(self, name: str) -> str:
        return self._node.read(self[name].log).decode(errors="replace")

    def recent_log(self, name: str) -> str:
        """Since the logs were marked."""
        whole, mark = self._node.read(self[name].log), self.marks.get(self[name].log, 0)
        return whole[mark if mark <= len(whole) else 0 :].decode(errors="replace")

    def mark_logs(self, sizes: Mapping[str, int] | None = None) -> None:
        """`sizes` has that of each log's file, if the caller knows them."""
        sizes = self._log_sizes() if sizes is None else sizes
        self.marks.update({path: sizes.get(path, 0) for path in self.logs})

    def _log_sizes(self) -> dict[str, int]:
        try:
            return dict(self._node.call("node.sizes", paths=self.logs))
        except SlxcError:  # it is stopped
            return {path: len(self._node.read(path)) for path in self.logs}

    def _await_answers(self, names: Iterable[str], *, start: bool) -> None:
        waiting = sorted({self[name] for name in names}, key=lambda each: (each.stage, each.name))

        # One probe may wait for several of Slurm's time-outs.
        timeout = max(DEFAULT_TIMEOUT, start_timeout())

        def all_answer() -> None:
            nonlocal waiting, start
            reply = self._ask(
                waiting, start=start, patience=_SECONDS_IN_ONE_REQUEST, timeout=timeout
            )
            start = not reply["are_started"]
            if waiting := [self[name] for name in reply["waiting"]]:
                self._raise_for("" if start else reply["failures"])
                raise NotYet(f"see `slxc logs --node {self._node.name} {waiting[0].name}`")

        try:
            if waiting:
                what = f"{', '.join(each.name for each in waiting)} on {self._node.name}"
                wait_for(what, all_answer, timeout=self.patience)
        except TimedOut as error:
            error.details += "\n" + last_lines(self.log(waiting[0].name), 10)
            raise

    def _ask(self, daemons: list[Daemon], *, start: bool, patience: int, timeout: float) -> Any:
        probes = probes_of(daemons)
        return self._node.call(
            "daemons.await_answers", timeout=timeout, probes=probes, start=start, patience=patience
        )

    def _raise_for(self, last_words: str) -> None:
        if last_words:
            raise Refused(
                f"a daemon on {self._node.name} does not start",
                details=last_words,
                cure="Check the settings, files and plugins that the lines above mention.",
            )
