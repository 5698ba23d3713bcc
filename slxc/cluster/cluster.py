"""A running cluster."""

import os
from collections.abc import Mapping, Sequence
from typing import Self

from slxc.backends import Backend, ClusterState
from slxc.cache import locked
from slxc.cluster import registry
from slxc.cluster.node import Node
from slxc.cluster.record import code_of
from slxc.cluster.software.code import Code
from slxc.cluster.software.reloading import Reloaded, reload_nodes
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.slurm import SlurmClient
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import fold


class Cluster(SlurmClient):
    """Made by `up` or `attach`. Leaving its `with` block removes it, if that call created it."""

    def __init__(
        self,
        backend: Backend,
        name: str,
        nodes: Mapping[str, Sequence[str]],
        *,
        is_new: bool = False,
    ) -> None:
        """`nodes` gives each one's services."""
        self._is_new = is_new
        self._backend = backend
        self._nodes = {node: Node(backend, name, node, nodes[node]) for node in nodes}
        self.name = name
        super().__init__(self.controller._start)

    def __repr__(self) -> str:
        return f"<Cluster {self.name}>"

    @property
    def controller(self) -> Node:
        """`ctl`, which is also the login node."""
        return self._nodes[CONTROLLER]

    @property
    def nodes(self) -> list[Node]:
        """The controller, then the compute nodes."""
        return list(self._nodes.values())

    def node(self, name: str) -> Node:
        if name not in self._nodes:
            raise SlxcError(f"{self.name} has no node {name!r}", cure=suggest(name, self._nodes))
        return self._nodes[name]

    def add_image(self, source: str | os.PathLike[str], name: str | None = None) -> str:
        """Put an image into the cluster's registry, and return its value for --container-image.

        `source` is a squashfs, a tar, an OCI archive, or an image in the host's Docker engine.
        `name` is REPOSITORY[:TAG], and by default follows from the source's.
        """
        return registry.add_image(self.controller, os.fspath(source), name)

    def reload(self) -> None:
        """Rebuild the plugins and the Slurm that changed, and restart the daemons that need it."""
        self._reload(Progress())

    def mark_logs(self) -> None:
        """Make each node's `recent_log` start here. The fixture does this before each test."""
        in_parallel(Node._mark_logs, self.nodes)

    def down(self) -> None:
        """Remove everything that the cluster owns, its homes and shared files included."""
        self._backend.remove(self.name)

    def _reload(self, progress: Progress) -> Reloaded:
        with locked(f"cluster-{self.name}", progress):
            state = self._state()
            running = self._running_nodes(state)
            outcome = reload_nodes(self._backend, self.name, running, code_of(state), progress)
        if missed := [node.name for node in self.nodes if node not in running]:
            outcome.warnings.append(f"Not running, and left for `slxc up`: {fold(missed)}")
        return outcome

    def _code(self) -> Code:
        return code_of(self._state())

    def _state(self) -> ClusterState:
        if state := self._backend.clusters().get(self.name):
            return state
        raise SlxcError(f"the cluster {self.name} is gone", cure="Start it with `slxc up`.")

    def _running_nodes(self, state: ClusterState | None = None) -> list[Node]:
        """Always with the controller, whose first command then says why it is needed."""
        states = (state or self._state()).nodes
        return [
            self.controller,
            *(each for each in self.nodes[1:] if states.get(each.name) == "running"),
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new:
            self.down()
