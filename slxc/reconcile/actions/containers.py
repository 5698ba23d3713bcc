"""Actions on whole nodes."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from slxc.archive import Entry
from slxc.connection.inspection import inspect
from slxc.connection.node_states import give_up_jobs
from slxc.connection.power import switch_on
from slxc.errors import SlxcError
from slxc.imaging.in_engine import ensure_image, recipe_for
from slxc.layout import script_path
from slxc.nodes import NodeImage
from slxc.parallel import counted, in_parallel
from slxc.reconcile.actions.action import Action, Work, on_nodes, some_of
from slxc.reconcile.actions.files import edits, install
from slxc.reconcile.actions.new_container import connect_to_joined, create_container
from slxc.reconcile.repacking import Repacking
from slxc.reconcile.succession import Arrival, Departure
from slxc.sandbox.software import Software
from slxc.services import Data, all_services
from slxc.spec.hostlist import fold
from slxc.state.observed import HANDED_OVER

_SLURMS_LOGS = "/var/log/slurm"


@dataclass(frozen=True)
class RemoveLeftovers(Action):
    """Of a killed slxc: nodes that never started, and builders."""

    nodes: tuple[str, ...]

    def apply(self, work: Work) -> None:
        for name in self.nodes:
            work.cluster.backend.remove(work.cluster.name, name)


@dataclass(frozen=True)
class Build(Action):
    """The image and the software of new nodes."""

    nodes: tuple[str, ...]
    images_in_use: Mapping[NodeImage, str]
    """Those of the nodes which stay. New ones get them too, although a newer slxc has others."""

    @property
    def has_work(self) -> bool:
        return bool(self.nodes)

    def apply(self, work: Work) -> None:
        backend = work.cluster.backend

        @cache
        def in_engine(image: NodeImage) -> str:
            if (name := self.images_in_use.get(image)) and name in backend.images.names():
                return name
            recipe = recipe_for(image, backend.host_facts().architecture)
            return ensure_image(backend, recipe, work.progress)

        @cache
        def files_of(software: Software) -> list[Entry]:
            with software.builder(work.cluster.name) as builder:
                return software.for_new_nodes(builder)

        images = {name: in_engine(work.wanted.nodes[name].image) for name in self.nodes}
        for name, image in images.items():
            work.built[name] = image, files_of(work.software_on(name, image))


@dataclass(frozen=True)
class Reconnect(Action):
    nodes: tuple[str, ...]

    def steps(self) -> Iterable[str]:
        yield f"reconnect {fold(self.nodes)}"

    def apply(self, work: Work) -> None:
        def reconnect(name: str) -> None:
            address = work.wanted.nodes[name].container.address
            assert address
            work.cluster.backend.reconnect(work.cluster.name, name, address)
            connect_to_joined(work.wanted.nodes[name], work)
            with suppress(SlxcError):  # it is stopped, and does this at its start
                work.cluster.nodes[name].ask([script_path("prepare-network")])

        in_parallel(reconnect, self.nodes)


@dataclass(frozen=True)
class Thaw(Action):
    nodes: tuple[str, ...]

    def steps(self) -> Iterable[str]:
        yield f"thaw {fold(self.nodes)}"

    def apply(self, work: Work) -> None:
        in_parallel(lambda name: work.cluster.nodes[name].set_running(True), self.nodes)


@dataclass(frozen=True)
class Start(Action):
    nodes: tuple[str, ...]

    def steps(self) -> Iterable[str]:
        yield f"start {fold(self.nodes)}"

    def apply(self, work: Work) -> None:
        work.progress.step(f"Starting {fold(self.nodes)}")
        nodes = [work.cluster.nodes[name] for name in self.nodes]
        switch_on(work.cluster, nodes, work.progress)
        in_parallel(inspect, nodes)  # which waits for each one's init


@dataclass(frozen=True)
class Remove(Action):
    nodes: tuple[Departure, ...]

    def steps(self) -> Iterable[str]:
        yield f"remove {fold(each.name for each in self.nodes)}"

    def losses(self) -> Iterable[str]:
        return _lost_with(self.nodes)

    def apply(self, work: Work) -> None:
        in_parallel(lambda each: _hand_over(each, work), self.nodes)
        _remove(self.nodes, work)
        with suppress(SlxcError):  # the controller is stopped or lost
            give_up_jobs(work.cluster.controller, [each.name for each in self.nodes])


@dataclass(frozen=True)
class Repack(Action):
    """Takes nodes out of packs. A pack starts its new ones by itself, once it has its new files."""

    change: Repacking
    to_stop: Mapping[str, tuple[str, ...]]
    """The nodes that leave each pack which stays and runs."""

    @property
    def has_work(self) -> bool:
        return any(self.change)

    def steps(self) -> Iterable[str]:
        change = self.change
        for text, names in [
            ("remove {}", change.removed),
            ("move {} to other containers", change.moved),
            ("restart {} on other ports", change.renumbered),
            ("add {}", change.added),
        ]:
            yield from [text.format(fold(names))] if names else []

    def losses(self) -> Iterable[str]:
        if moved := self.change.moved:
            yield f"/local and /tmp of {fold(moved)}, which stay on the old containers' volumes"

    def apply(self, work: Work) -> None:
        def stop(pack: str) -> None:
            work.cluster.nodes[pack].call("packed.kill", names=self.to_stop[pack])

        in_parallel(stop, self.to_stop)
        with suppress(SlxcError):  # the controller is stopped or lost
            give_up_jobs(work.cluster.controller, self.change.leaving)


@dataclass(frozen=True)
class Replace(Action):
    """The new containers are started by `StartReplacements`, once slurmctld expects them."""

    old: tuple[Departure, ...]
    new: tuple[Arrival, ...]
    upgrades: tuple[str, ...] = ()
    """What that does to Slurm's daemons."""

    def steps(self) -> Iterable[str]:
        yield f"replace {fold(each.name for each in self.old)}"
        yield from self.upgrades

    def losses(self) -> Iterable[str]:
        return [*_lost_to(self.new), *_lost_with(self.old)]

    def apply(self, work: Work) -> None:
        # All of it before any removal, so that a failure leaves every node there.
        in_parallel(lambda each: _hand_over(each, work), self.old)
        _remove(self.old, work)
        counted(lambda each: create_container(each, work), self.new, work.progress)


@dataclass(frozen=True)
class StartReplacements(Action):
    nodes: tuple[str, ...]

    def apply(self, work: Work) -> None:
        work.progress.step(f"Starting {fold(self.nodes)}")
        counted(lambda name: work.cluster.nodes[name].set_running(True), self.nodes, work.progress)


@dataclass(frozen=True)
class Add(Action):
    nodes: tuple[Arrival, ...]

    def steps(self) -> Iterable[str]:
        yield f"add {fold(each.name for each in self.nodes)}"

    def losses(self) -> Iterable[str]:
        return _lost_to(self.nodes)

    def warnings(self) -> Iterable[str]:
        if restored := [each.name for each in self.nodes if each.is_restored]:
            yield (
                f"The engine no longer has {fold(restored)}. "
                "Files written there outside the volumes are lost, and so are the logs."
            )
        for each in self.nodes:
            if data := _holdings(each.missing_data):
                yield f"With {each.name} went {', '.join(data)}."

    def apply(self, work: Work) -> None:
        def add(node: Arrival) -> None:
            create_container(node, work)
            work.cluster.nodes[node.name].set_running(True)

        count = len(work.wanted.record.nodes_in(each.name for each in self.nodes))
        work.progress.step(f"Starting {count} node{'s' * (count > 1)}")
        counted(add, self.nodes, work.progress)


def _hand_over(old: Departure, work: Work) -> None:
    node = work.cluster.any_node(old.name)
    has_work = old.changes or old.handed_over
    if old.failure or not (has_work or (old.runs and old.has_data)):
        return
    if not old.runs:
        node.set_running(True)
        inspect(node)  # which waits for its init
    if old.changes:
        install(node, old.changes, old.edited)
    if old.has_data:
        # Each daemon saves its data as it stops. The agent passes over those that it lacks.
        daemons = [each for service in all_services() for each in service.daemons]
        node.call(
            "files.hand_over",
            to_stop=list(dict.fromkeys(d.name for d in sorted(daemons, key=lambda d: -d.stage))),
            replacing=[each.path for each in old.handed_over if not each.merges],
            merging=[*(each.path for each in old.handed_over if each.merges), _SLURMS_LOGS],
        )
    if old.handed_over:
        work.cluster.backend.set_annotation(work.cluster.name, HANDED_OVER, old.name)


def _remove(nodes: Sequence[Departure], work: Work) -> None:
    names, cluster = [each.name for each in nodes], work.cluster
    work.progress.step(f"Removing {fold(names)}")
    counted(lambda name: cluster.backend.remove(cluster.name, name), names, work.progress)


def _holdings(data: Iterable[Data]) -> list[str]:
    return [each.holds for each in data if each.holds]


def _lost_with(nodes: Sequence[Departure]) -> Iterator[str]:
    for each in nodes:
        yield from _holdings(each.lost_data)
        if each.failure:
            yield (
                f"whatever is on {each.name} outside the volumes, "
                f"since it cannot be inspected: {each.failure}"
            )
    known = [each for each in nodes if not each.failure]
    unknown = "any files of yours outside the volumes"
    yield from on_nodes(
        (unknown if e.written is None else some_of(e.written), e.name) for e in known
    )
    yield from on_nodes((edits(e.edited, is_certain=e.written is not None), e.name) for e in known)
    if moved := [each.name for each in nodes if each.leaves_volumes_behind]:
        yield f"/local and /tmp of {fold(moved)}, which stay on the old host"


def _lost_to(nodes: Sequence[Arrival]) -> Iterator[str]:
    yield from _holdings(discarded.data for each in nodes for discarded in each.discarded)
    yield from on_nodes((edits(each.overwritten, is_certain=False), each.name) for each in nodes)
