"""Takes a cluster back to how the first test found it. survey.sh has the other half."""

import shlex
from collections.abc import Iterator

from slxc.cluster import Cluster, Node
from slxc.cluster.daemons import start_timeout
from slxc.cluster.fault_log import in_force
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.paths import TEMPLATES
from slxc.waiting import NotYet, wait_for

Fact = tuple[str, ...]
# What a survey says while a daemon is stopped is of no use, so that is undone on its own.
_STOPPED = [("stopped",)]
# In this order, since a job may be using the rest. What fails is found by the next survey.
# A resumed node waits up to a second for Slurm's ping, unless it reports a job's end before that.
_THE_REST = [
    ("job", "node", "condor", "process"),
    ("reservation", "partition", "container", "docker"),
]


class CannotClean(SlxcError):
    pass


class Baseline:
    """What was there before the tests stays: a set-up script's work, or the user's own jobs."""

    def __init__(self, cluster: Cluster, *, is_shared: bool) -> None:
        """In a cluster that the user shares with the tests, their processes are left alone."""
        self._cluster, self._is_shared = cluster, is_shared
        self._timeout = start_timeout() / 3
        self._stopped = set(cluster.nodes) - set(cluster._running_nodes())
        self._faults = {each.id for each in cluster.faults.active}
        self._facts = self._survey()

    def restore(self) -> None:
        """Also marks the logs."""
        try:
            state = self._cluster._state()
            if faults := {each.id for each in in_force(state)} - self._faults:
                self._cluster.faults._undo(faults)
                state = self._cluster._state()
            running = state.nodes
            stopped = [each for each in self._nodes if running.get(each.name) != "running"]
            in_parallel(Node.start, stopped)
            wait_for("the cluster to be clean", self._undo_what_is_new, timeout=self._timeout)
        except SlxcError as error:
            brief = f"cannot clean {self._cluster.name}: {error.brief}"
            raise CannotClean(brief, details=error.details) from None

    @property
    def _nodes(self) -> list[Node]:
        return [node for node in self._cluster.nodes if node not in self._stopped]

    def _survey(self) -> dict[Node, set[Fact]]:
        script = (TEMPLATES / "survey.sh").read_text(encoding="utf-8")

        def survey(node: Node) -> set[Fact]:
            said = node._ask(["bash", "-c", script], timeout=self._timeout).check().stdout
            facts = {tuple(line.split("\t")) for line in said.splitlines()}
            node._set_log_marks({each[1]: int(each[2]) for each in facts if each[0] == "log"})
            ignored = ("log", "process") if self._is_shared else ("log",)
            return {each for each in facts if each[0] not in ignored}

        return dict(zip(self._nodes, in_parallel(survey, self._nodes), strict=True))

    def _undo_what_is_new(self) -> None:
        now = self._survey()
        new = {node: facts - self._facts[node] for node, facts in now.items()}
        for node, facts in new.items():
            if not self._is_shared and any(each[0] == "configuration" for each in facts):
                raise SlxcError(
                    f"the files in /etc/slurm or /etc/enroot of {node.name} have changed"
                )
        for stages in (_STOPPED, _THE_REST):
            if undone := [line for kinds in stages for line in self._undo_kinds(kinds, new)]:
                raise NotYet("\n".join(undone))
        if not self._is_shared:
            _refuse_what_cannot_be_undone(
                self._facts[self._cluster.controller], now[self._cluster.controller]
            )

    def _undo_kinds(self, kinds: tuple[str, ...], new: dict[Node, set[Fact]]) -> list[str]:
        """Returns a line for each fact of those kinds."""
        work = {node: sorted(f for f in facts if f[0] in kinds) for node, facts in new.items()}
        in_parallel(lambda node: self._undo(node, work[node]), filter(work.get, work))
        return [f"{node.name}: {' '.join(fact)}" for node in work for fact in work[node]]

    def _undo(self, node: Node, facts: list[Fact]) -> None:
        if facts[0][0] == "stopped":
            node._start_daemons([daemon for _, daemon in facts])
            return
        scripts: dict[str, list[str]] = {}
        for user, command in self._commands(node, facts):
            scripts.setdefault(user, []).append(shlex.join(command))
        for user, lines in scripts.items():
            node._ask(["sh", "-c", "\n".join(lines)], user=user, timeout=self._timeout)

    def _commands(self, node: Node, facts: list[Fact]) -> Iterator[tuple[str, list[str]]]:
        def all_of(kind: str) -> list[str]:
            return [each[1] for each in facts if each[0] == kind]

        # Without KillWait's grace, which a job that ignores TERM would make the next test wait for.
        together = {
            "job": ["sh", "-c", 'scancel -Q --full --signal=KILL "$@"; scancel -Q "$@"', "cancel"],
            "condor": ["condor_rm"],
            "process": ["kill", "-KILL"],
            "docker": ["docker", "rm", "--force"],
        }
        yield from (
            ("root", [*words, *ids]) for kind, words in together.items() if (ids := all_of(kind))
        )
        for fact in facts:
            match fact:
                case ["node", name, state] if not state.startswith("idle"):
                    yield "root", ["scontrol", "update", f"NodeName={name}", "State=RESUME"]
                case ["reservation", name]:
                    yield "root", ["scontrol", "delete", f"ReservationName={name}"]
                case ["partition", name, _, settings]:
                    yield "root", self._restoring(node, name, settings)
                case ["container", user, name]:
                    yield user, ["enroot", "remove", "--force", "--", name]

    def _restoring(self, controller: Node, partition: str, settings: str) -> list[str]:
        for fact in self._facts[controller]:
            if fact[:2] == ("partition", partition):
                if fact[3] != settings:
                    raise SlxcError(f"the settings of the partition {partition} have changed")
                return ["scontrol", "update", f"PartitionName={partition}", f"State={fact[2]}"]
        return ["scontrol", "delete", f"PartitionName={partition}"]


def _refuse_what_cannot_be_undone(before: set[Fact], now: set[Fact]) -> None:
    for fact in before - now:
        if fact[0] == "partition":
            raise SlxcError(f"the partition {fact[1]} is gone")
        if fact[0] == "settings":
            raise SlxcError("the nodes' features or the accounts' limits have changed")
