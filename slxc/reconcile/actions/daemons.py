"""Actions on daemons."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from slxc.connection.agent import AgentError
from slxc.connection.daemons import Refused
from slxc.parallel import in_parallel
from slxc.reconcile.actions.action import Action, Work, on_nodes
from slxc.state.fingerprints import RECONFIGURE


@dataclass(frozen=True)
class AwaitDaemons(Action):
    nodes: tuple[str, ...]
    only: tuple[str, ...] = ()

    @property
    def has_work(self) -> bool:
        return bool(self.nodes)

    def apply(self, work: Work) -> None:
        daemons = (work.cluster.nodes[name].daemons for name in self.nodes)
        in_parallel(lambda each: each.wait_until_answering(self.only or each.names), daemons)


@dataclass(frozen=True)
class StartDaemons(Action):
    stopped: Mapping[str, tuple[str, ...]]
    """Those of each node that were found so."""
    restarted: Mapping[str, tuple[str, ...]]
    """Those that an update has stopped."""
    unknown: tuple[str, ...]
    """Nodes that did not run, so that any may be stopped."""

    def steps(self) -> Iterable[str]:
        return on_nodes(
            (f"{verb} {daemon}", node)
            for verb, by_node in [("start", self.stopped), ("restart", self.restarted)]
            for node, daemons in by_node.items()
            for daemon in daemons
        )

    def split(
        self, is_first: Callable[[str, str | None], bool]
    ) -> tuple["StartDaemons", "StartDaemons"]:
        """`is_first` gets a node, and a daemon or else None for all of an unknown one's."""

        def part(first: bool) -> StartDaemons:
            stopped, restarted = (
                {
                    node: chosen
                    for node, names in by_node.items()
                    if (chosen := tuple(each for each in names if is_first(node, each) == first))
                }
                for by_node in (self.stopped, self.restarted)
            )
            unknown = tuple(node for node in self.unknown if is_first(node, None) == first)
            return StartDaemons(stopped, restarted, unknown)

        return part(True), part(False)

    def apply(self, work: Work) -> None:
        def start(node: str) -> None:
            chosen = [*self.stopped.get(node, ()), *self.restarted.get(node, ())]
            work.cluster.nodes[node].daemons.start(None if node in self.unknown else chosen)

        in_parallel(start, dict.fromkeys([*self.stopped, *self.restarted, *self.unknown]))


@dataclass(frozen=True)
class Reconfigure(Action):
    def steps(self) -> Iterable[str]:
        yield "reconfigure Slurm"

    def apply(self, work: Work) -> None:
        controller = work.cluster.controller
        try:
            controller.call("slurm.reconfigure", fingerprint=RECONFIGURE)
        except AgentError as error:
            controller.daemons.raise_if_any_failed()
            raise Refused(
                "Slurm does not take its new configuration",
                details=error.details,
                cure="Mend the setting, and run `slxc up` again. Jobs that run are not affected.",
            ) from None


@dataclass(frozen=True)
class Confirm(Action):
    """Has Slurm load what has changed on those nodes. Until then, that can be taken back."""

    nodes: tuple[str, ...]
    is_reconfigured: bool

    @property
    def has_work(self) -> bool:
        return bool(self.nodes)

    def apply(self, work: Work) -> None:
        work.change.confirm(self.nodes, is_reconfigured=self.is_reconfigured)
