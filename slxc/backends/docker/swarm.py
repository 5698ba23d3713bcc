"""The Backend protocol on the engine that slxc talks to, and on any others that hold nodes.

The swarm gives a cluster its network and nothing else: nodes are plain containers of each engine.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from ipaddress import IPv4Network
from typing import IO, Literal, TypeVar

from slxc.backends.docker.backend import DockerBackend
from slxc.backends.docker.engine import connect, explained
from slxc.backends.docker.hosts import HOSTS, WORKER, Hosts, about
from slxc.backends.docker.network import create_network, network_of
from slxc.backends.docker.spread_images import SpreadImages
from slxc.backends.protocol import (
    ClusterState,
    HostFacts,
    NameTaken,
    NodeLost,
    NodePlan,
    Process,
)
from slxc.backends.spread import Placement, combined, other_hosts

T = TypeVar("T")


class SwarmBackend:
    name = "docker"

    def __init__(self, placement: Placement = ()) -> None:
        self._placement = placement
        self._own = DockerBackend(connect())
        self._hosts = Hosts(self._own, other_hosts(placement))
        self._last_seen: dict[tuple[str, str], str | None] = {}
        self.images = SpreadImages(self._own.images, self._hosts)

    def host_facts(self) -> HostFacts:
        return self._facts

    @cached_property
    def _facts(self) -> HostFacts:
        own, others = self._own.host_facts(), {}
        for host in self._hosts.wanted:
            with about(host):
                others[host] = self._engine(host).host_facts()
        return combined(own, others, self._placement)

    def network_warnings(self, *, internet: bool) -> list[str]:
        return []  # Docker arranges the host's firewall for itself

    def clusters(self) -> dict[str, ClusterState]:
        return {
            name: self._with_other_hosts(state) if HOSTS in state.annotations else state
            for name, state in self._own.clusters().items()
            if WORKER not in state.annotations or state.annotations[WORKER] != self._own.swarm_id()
        }

    def create_network(
        self,
        cluster: str,
        record: str,
        *,
        internet: bool,
        reaches_host: bool = False,
        preferred: IPv4Network | None = None,
    ) -> IPv4Network:
        others = [self._engine(host).api for host in self._hosts.wanted]
        with explained("create a network"):
            if self._own.annotation(cluster, WORKER):
                raise NameTaken(cluster, "another engine of the swarm has")
            subnet = create_network(
                self._own.api, others, cluster, record, internet=internet, preferred=preferred
            )
            self._own.annotations.begin(cluster, record)
        return subnet

    def set_annotation(self, cluster: str, key: str, text: str) -> None:
        self._own.set_annotation(cluster, key, text)

    def create_node(self, cluster: str, plan: NodePlan) -> None:
        network = self._network(cluster) if plan.address else None
        if plan.host:
            self._hosts.register(cluster, plan.host)
        with about(plan.host):
            self._engine(plan.host).create_node(cluster, plan, network)
        self._last_seen[cluster, plan.name] = plan.host

    def reconnect(self, cluster: str, node: str, address: str) -> None:
        network = self._network(cluster)
        self._on(cluster, node, lambda engine: engine.reconnect(cluster, node, network, address))

    def connect_to_other(self, cluster: str, node: str, other: str, address: str) -> None:
        self._own.reconnect(cluster, node, self._network(other), address, of=other)

    def set_running(self, cluster: str, node: str, running: bool) -> None:
        self._on(cluster, node, lambda engine: engine.set_running(cluster, node, running))

    def disrupt(self, cluster: str, node: str, how: Literal["kill", "freeze"]) -> None:
        self._on(cluster, node, lambda engine: engine.disrupt(cluster, node, how))

    def seed(self, cluster: str, node: str, archive: IO[bytes]) -> None:
        self._on(cluster, node, lambda engine: engine.seed(cluster, node, archive))

    def read(self, cluster: str, node: str, path: str) -> bytes | None:
        return self._on(cluster, node, lambda engine: engine.read(cluster, node, path))

    def spawn(self, cluster: str, node: str, command: Sequence[str], *, tty: bool) -> Process:
        return self._on(cluster, node, lambda engine: engine.spawn(cluster, node, command, tty=tty))

    def remove(self, cluster: str, node: str | None = None) -> None:
        if node:
            with suppress(NodeLost):
                self._on(cluster, node, lambda engine: engine.remove_node(cluster, node))
            return
        answering, silent = self._hosts.of(cluster)
        for host in answering:
            with about(host):
                self._engine(host).remove(cluster)
        # This engine comes last, and keeps its list of the others while any may have a part.
        if silent:
            for each in self._own.clusters()[cluster].nodes:
                self._own.remove(cluster, each)
            raise silent[0].leaves(cluster)
        self._own.remove(cluster)

    def _network(self, cluster: str) -> str:
        with explained("list networks"):
            return network_of(self._own.api, cluster)

    def _engine(self, host: str | None) -> DockerBackend:
        return self._hosts.engine(host) if host else self._own

    def _on(self, cluster: str, node: str, action: Callable[[DockerBackend], T]) -> T:
        first = self._last_seen.get((cluster, node))
        with suppress(NodeLost), about(first):
            return action(self._engine(first))
        answering, silent = self._hosts.of(cluster)
        for host in [each for each in (None, *answering) if each != first]:
            with suppress(NodeLost), about(host):
                result = action(self._engine(host))
                self._last_seen[cluster, node] = host
                return result
        raise silent[0] if silent else NodeLost(cluster, node)

    def _with_other_hosts(self, state: ClusterState) -> ClusterState:
        answering, silent = self._hosts.of(state.name)
        overlay = self._network(state.name) if state.subnet else ""
        nodes, disconnected, volumes = dict(state.nodes), state.disconnected, state.volumes
        hosts: dict[str, str] = {}
        for host in answering:
            with about(host):
                if part := self._engine(host).part_of(state.name, overlay):
                    nodes |= part.nodes
                    disconnected |= part.disconnected
                    volumes |= part.volumes
                    hosts |= dict.fromkeys(part.nodes, host)
        self._last_seen |= {(state.name, node): hosts.get(node) for node in nodes}
        annotations = {key: text for key, text in state.annotations.items() if key != HOSTS}
        return replace(
            state,
            nodes=nodes,
            annotations=annotations,
            hosts=hosts,
            silent_hosts=tuple(silent),
            disconnected=disconnected,
            volumes=volumes,
        )
