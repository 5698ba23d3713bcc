"""A running cluster."""

import os
from collections.abc import Mapping, Sequence
from typing import Self

from slxc.backends import Backend
from slxc.cluster import registry
from slxc.cluster.node import Node
from slxc.errors import SlxcError, suggest
from slxc.slurm import SlurmClient
from slxc.spec import CONTROLLER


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

    def down(self) -> None:
        """Remove everything that the cluster owns, its homes and shared files included."""
        self._backend.remove(self.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new:
            self.down()
