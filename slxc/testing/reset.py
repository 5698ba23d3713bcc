"""Takes a cluster back to how the first test found it. The agent's survey is the other half."""

import time
from collections.abc import Iterator

from slxc import faults
from slxc.cluster.cluster import Cluster, connection_of
from slxc.connection import NodeConnection
from slxc.connection.daemons import start_timeout
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.state.faults import in_force
from slxc.waiting import NotYet, wait_for

Fact = tuple[str, ...]
# What a survey says while a daemon is stopped is of no use, so that is undone on its own.
_STOPPED = [("stopped",)]
# In this order, since a job may be using the rest. What fails is found by the next survey.
# A resumed node waits up to a second for Slurm's ping, unless it reports a job's end before that.
_THE_REST = [
    ("job", "node", "powered", "condor", "process"),
    ("reservation", "partition", "container", "docker", "reading"),
]


class CannotClean(SlxcError):
    pass


class Baseline:
    """What was there before the tests stays: a set-up script's work, or the user's own jobs."""

    def __init__(self, cluster: Cluster, *, is_shared: bool) -> None:
        """In a cluster that the user shares with the tests, their processes are left alone."""
        self._cluster, self._is_shared = connection_of(cluster), is_shared
        self._timeout = start_timeout() / 3
        self._stopped = set(self._cluster.nodes.values()) - set(self._cluster.running_nodes())
        self._faults = {each.id for each in cluster.faults.active}
        self._facts = self._survey()
        self._sizes = {
            node: node.call("survey.sizes_of", patterns=patterns)
            for node in self._nodes
            if (patterns := self._growing_files(node))
        }

    def restore(self) -> None:
        """Also marks the logs."""
        try:
            state = self._cluster.state()
            if new := {each.id for each in in_force(state)} - self._faults:
                faults.undo(self._cluster, new)
                state = self._cluster.state()
            running = state.nodes
            stopped = [each for each in self._nodes if running.get(each.name) != "running"]
            in_parallel(_start, stopped)
            wait_for("the cluster to be clean", self._undo_what_is_new, timeout=self._timeout)
            for node, sizes in self._sizes.items():
                node.call("survey.cut_back", patterns=self._growing_files(node), limits=sizes)
        except SlxcError as error:
            brief = f"cannot clean {self._cluster.name}: {error.brief}"
            raise CannotClean(brief, details=error.details) from None

    @property
    def _nodes(self) -> list[NodeConnection]:
        return [node for node in self._cluster.nodes.values() if node not in self._stopped]

    def _growing_files(self, node: NodeConnection) -> list[str]:
        services = self._cluster.record.nodes[node.name].known_services
        return [pattern for service in services for pattern in service.grows_in_tests]

    def _survey(self) -> dict[NodeConnection, set[Fact]]:
        self._cluster.marked = time.time()
        records = self._cluster.record.nodes.items()
        in_cloud = [name for name, each in records if "cloud" in each.services]
        used: list[NodeConnection] = []

        def survey(node: NodeConnection) -> set[Fact]:
            logs = node.daemons.logs
            cloud = in_cloud if node is self._cluster.controller else None
            found = node.call("survey.facts", logs=logs, cloud_nodes=cloud, timeout=self._timeout)
            node.daemons.mark_logs(found["log_sizes"])
            used.extend(map(self._cluster.node, found["used_nodes"]))
            facts = map(tuple, found["facts"])
            return {each for each in facts if not (self._is_shared and each[0] == "process")}

        def survey_in_pack(node: NodeConnection) -> set[Fact]:
            return set(map(tuple, node.call("survey.facts_in_pack", timeout=self._timeout)))

        found = in_parallel(survey, self._nodes) + in_parallel(survey_in_pack, used)
        return dict(zip([*self._nodes, *used], found, strict=True))

    def _undo_what_is_new(self) -> None:
        now = self._survey()
        new = {node: facts - self._facts.get(node, set()) for node, facts in now.items()}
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

    def _undo_kinds(
        self, kinds: tuple[str, ...], new: dict[NodeConnection, set[Fact]]
    ) -> list[str]:
        """Returns a line for each fact of those kinds."""
        work = {node: sorted(f for f in facts if f[0] in kinds) for node, facts in new.items()}
        in_parallel(lambda node: self._undo(node, work[node]), filter(work.get, work))
        return [f"{node.name}: {' '.join(fact)}" for node in work for fact in work[node]]

    def _undo(self, node: NodeConnection, facts: list[Fact]) -> None:
        if facts[0][0] == "stopped":
            node.daemons.start([daemon for _, daemon in facts])
            return
        node.call("survey.undo", commands=list(self._commands(node, facts)), timeout=self._timeout)

    def _commands(self, node: NodeConnection, facts: list[Fact]) -> Iterator[tuple[str, list[str]]]:
        def all_of(kind: str) -> list[str]:
            return [each[1] for each in facts if each[0] == kind]

        # Without KillWait's grace, which a job that ignores TERM would make the next test wait for.
        together = [
            ("job", ["scancel", "--quiet", "--full", "--signal=KILL"]),
            ("job", ["scancel", "--quiet"]),
            ("condor", ["condor_rm"]),
            ("process", ["busybox", "kill", "-KILL"]),
            ("docker", ["docker", "rm", "--force"]),
            ("reading", ["rm", "-f"]),
        ]
        yield from (("root", [*words, *ids]) for kind, words in together if (ids := all_of(kind)))
        for fact in facts:
            match fact:
                case ["node", name, state] if not state.startswith("idle"):
                    yield "root", ["scontrol", "update", f"NodeName={name}", "State=RESUME"]
                case ["powered", name, state] if not state.endswith(("%", "!")):
                    off = "State=POWER_DOWN_FORCE"
                    yield "root", ["scontrol", "update", f"NodeName={name}", off]
                case ["reservation", name]:
                    yield "root", ["scontrol", "delete", f"ReservationName={name}"]
                case ["partition", name, _, settings]:
                    yield "root", self._restoring(node, name, settings)
                case ["container", user, name]:
                    yield user, ["enroot", "remove", "--force", "--", name]

    def _restoring(self, controller: NodeConnection, partition: str, settings: str) -> list[str]:
        for fact in self._facts[controller]:
            if fact[:2] == ("partition", partition):
                if fact[3] != settings:
                    raise SlxcError(f"the settings of the partition {partition} have changed")
                return ["scontrol", "update", f"PartitionName={partition}", f"State={fact[2]}"]
        return ["scontrol", "delete", f"PartitionName={partition}"]


def _start(node: NodeConnection) -> None:
    node.set_running(True)
    node.daemons.start()


def _refuse_what_cannot_be_undone(before: set[Fact], now: set[Fact]) -> None:
    for fact in before - now:
        if fact[0] == "partition":
            raise SlxcError(f"the partition {fact[1]} is gone")
        if fact[0] == "settings":
            raise SlxcError("the nodes' features or the accounts' limits have changed")
