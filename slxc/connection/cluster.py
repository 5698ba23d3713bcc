"""One cluster: its record, and a connection to each of its nodes."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path

from slxc.backends import Backend, ClusterState, NodeState
from slxc.connection import engines
from slxc.connection.node import NodeConnection
from slxc.connection.packed_node import PackedConnection
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel
from slxc.services import Role, pack
from slxc.slurm.login import DEFAULT_TIMEOUT
from slxc.spec import cluster_name
from slxc.state.record import NodeRecord, Record, record_in

_MOST_SUGGESTED = 300


class ClusterConnection:
    def __init__(self, backend: Backend, name: str, record: Record) -> None:
        self.backend, self.name, self.record = backend, name, record
        self.nodes = {node: self._connect(node, each) for node, each in record.nodes.items()}
        """One for each container."""
        self.controller = self.node_with(Role.CONTROLLER)
        self.login = self.node_with(Role.LOGIN)
        self.marked = 0.0
        """When the present test began, in seconds since 1970."""

    @cached_property
    def packed(self) -> dict[str, NodeConnection]:
        """The nodes that share containers."""
        found: dict[str, NodeConnection] = {}
        for container in self.nodes.values():
            found |= {name: PackedConnection(container, name) for name in container.packed}
        return found

    def node_with(self, role: Role) -> NodeConnection:
        return self.nodes[self.record.nodes_with(role)[0]]

    def nodes_with(self, role: Role) -> list[NodeConnection]:
        return [self.nodes[name] for name in self.record.nodes_with(role)]

    def answering_controller(self) -> NodeConnection:
        """The backup if only its slurmctld runs, and else the primary."""
        backups = self.nodes_with(Role.BACKUP)
        for node in [self.controller, *backups] if backups else ():
            with suppress(SlxcError):  # it is off
                if node.daemons.answers("slurmctld", DEFAULT_TIMEOUT):
                    return node
        return self.controller

    def node(self, name: str | None) -> NodeConnection:
        """Or a pack. By default the login node."""
        if name is None:
            return self.login
        if found := self.nodes.get(name) or self.packed.get(name):
            return found
        known = self.record.nodes_in(self.nodes)
        is_long = len(known) > _MOST_SUGGESTED
        cure = "`slxc status` lists the nodes." if is_long else suggest(name, known)
        raise SlxcError(f"{self.name} has no node {name!r}", cure=cure)

    def states(self, state: ClusterState) -> dict[str, NodeState]:
        """Those of the containers that exist, and of the nodes in packs."""

        def in_pack(container: NodeConnection) -> dict[str, NodeState]:
            found = dict.fromkeys(container.packed, state.nodes[container.name])
            if state.nodes[container.name] == "running":
                with suppress(SlxcError):  # it has stopped just now
                    found |= container.call("packed.states", timeout=DEFAULT_TIMEOUT)
            return found

        packs = [each for each in self.nodes.values() if each.packed and each.name in state.nodes]
        inner = (each for of_pack in in_parallel(in_pack, packs) for each in of_pack.items())
        return {**state.nodes, **dict(inner)}

    def any_node(self, name: str) -> NodeConnection:
        """Also one that the record does not have."""
        return self.nodes.get(name) or self._connect(name, NodeRecord())

    def make_stand_ins(self) -> None:
        """Nodes mount them, and the user may have emptied the cache."""
        for name in ("", "home", "tmp") if self.record.stand_ins else ():
            Path(str(self.record.stand_ins), name).mkdir(0o700, parents=True, exist_ok=True)

    def state(self) -> ClusterState:
        if state := self.backend.clusters().get(self.name):
            return state
        raise SlxcError(f"the cluster {self.name} is gone", cure="Start it with `slxc up`.")

    def present_record(self) -> Record:
        """`record` is that of the moment of connecting, and a later `up` may have changed it."""
        return record_in(self.state())

    def running_nodes(self, state: ClusterState | None = None) -> list[NodeConnection]:
        """Always with the controller, whose first command then says why it is needed."""
        states = (state or self.state()).nodes
        return [
            node
            for name, node in self.nodes.items()
            if node is self.controller or states.get(name) == "running"
        ]

    def _connect(self, name: str, record: NodeRecord) -> NodeConnection:
        daemons = (daemon for service in record.known_services for daemon in service.daemons)
        patience = self.record.dumped.patience + (self._patience_of_packs if record.packed else 0)
        node = NodeConnection(self.backend, self.name, name, daemons, patience, record.packed)
        node.daemons.logs += map(pack.log_of, record.packed)
        return node

    @cached_property
    def _patience_of_packs(self) -> int:
        """All of them start their nodes on the same cores."""
        return sum(len(each.packed) for each in self.record.nodes.values()) // 2


def connect_to(name: str | None) -> ClusterConnection:
    """An existing cluster. The name defaults as on the command line."""
    backend, state = engines.find(cluster_name(name))
    return ClusterConnection(backend, state.name, record_in(state))
