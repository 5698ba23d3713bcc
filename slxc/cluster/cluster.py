"""A running cluster."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from slxc.backends import Backend, ClusterState
from slxc.backends.protocol import NodeLost
from slxc.cluster import access, engines, power, registry
from slxc.cluster.faults import Faults
from slxc.cluster.node import Node
from slxc.cluster.node_states import return_to_service
from slxc.cluster.record import host_of, nodes_of
from slxc.cluster.turns import turn
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.slurm import DEFAULT_USER, JobInfo, SlurmClient, queries
from slxc.spec import CONTROLLER, cluster_name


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
        self.faults = Faults(backend, name, self._nodes, self._state)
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

    def jobs(self) -> list[JobInfo]:
        """Everybody's, with those that ended lately."""
        return queries.jobs(self.controller._ask)

    def host_environment(self) -> dict[str, str]:
        """The variables that make srun, sbatch and the rest on this host act on the cluster."""
        ours = access.commands_folder(self.name)
        others = [
            each for each in os.get_exec_path() if Path(each).parent.parent != ours.parents[1]
        ]
        address = {"SLXC_HOST_ADDRESS": str(subnet[1])} if (subnet := self._state().subnet) else {}
        return {"PATH": os.pathsep.join([str(ours), *others]), "SLXC_CLUSTER": self.name} | address

    @property
    def ssh_config(self) -> Path:
        """A file for `ssh -F`, in which the login node has the cluster's name."""
        user = host_of(self._state())[0] or DEFAULT_USER
        return access.ssh_config(self.name, self.controller, user)

    def reload(self) -> None:
        """Rebuild the plugins and the Slurm that changed, and restart the daemons that need it."""
        from slxc.cluster.software.reloading import reload_cluster

        reload_cluster(self, Progress())

    def mark_logs(self) -> None:
        """Make each node's `recent_log` start here. The fixture does this before each test."""
        in_parallel(Node._mark_logs, self.nodes)

    def stop(self) -> None:
        """Shut all nodes down. Files, containers, the queue and accounting are kept."""
        self._stop(Progress())

    def start(self) -> None:
        """Start what is stopped, and requeue the batch jobs that ran there."""
        self._start(Progress())

    def down(self) -> None:
        """Remove everything that the cluster owns, its homes and shared files included."""
        with turn(self.name, Progress()):
            self._remove()

    def _remove(self) -> None:
        self._backend.remove(self.name)
        access.forget(self.name)

    def _stop(self, progress: Progress) -> None:
        with turn(self.name, progress):
            self._state().refuse_if_a_host_is_silent()
            self.faults._lift()
            states = self._state().nodes
            progress.step(f"Stopping {len(self.nodes)} nodes")
            power.switch_off(self.controller, [n for n in self.nodes if n.name in states], progress)

    def _start(self, progress: Progress) -> None:
        with turn(self.name, progress):
            self._state().refuse_if_a_host_is_silent()
            self.faults._lift()
            states = self._state().nodes
            if unfinished := [name for name in self._nodes if states.get(name, "new") == "new"]:
                raise NodeLost(self.name, unfinished[0])
            progress.step(f"Starting {len(self.nodes)} nodes")
            stopped = [node for node in self.nodes if states[node.name] != "running"]
            power.switch_on(self.controller, stopped, progress)
            in_parallel(Node._start_daemons, self.nodes)
            return_to_service(self.controller, self._nodes)

    def _state(self) -> ClusterState:
        if state := self._backend.clusters().get(self.name):
            return state
        raise SlxcError(f"the cluster {self.name} is gone", cure="Start it with `slxc up`.")

    def _running_nodes(self) -> list[Node]:
        """Always with the controller, whose first command then says why it is needed."""
        states = self._state().nodes
        return [
            self.controller,
            *(each for each in self.nodes[1:] if states.get(each.name) == "running"),
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new:
            self.down()


def attach(name: str | None = None) -> Cluster:
    """An existing cluster. The name defaults as on the command line."""
    backend, state = engines.find(cluster_name(name))
    return Cluster(backend, state.name, nodes_of(state))
