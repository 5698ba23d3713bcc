"""Where parts are built: in a node of the cluster's image that runs no daemon, or in a stand-in."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from slxc.archive import Entry, digest, pack, unpack
from slxc.backends import Backend, NodePlan
from slxc.cache import cached
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError, excerpt
from slxc.progress import Progress
from slxc.result import Result
from slxc.sandbox.parts import Part

BUILDERS = "0-builder"
"""How their names start, which no hostlist can hold."""


class BuildFailed(SlxcError):
    def __init__(self, title: str, output: str) -> None:
        super().__init__(f"could not build {title}", details=excerpt(output, 60))


class Builder:
    """Starts its node only if there is something to build. A Slurm's build tree is kept there."""

    def __init__(
        self,
        backend: Backend,
        cluster: str,
        image: str,
        progress: Progress,
        *,
        is_kept: bool,
        key: Sequence[str] = (),
        stand_in: NodeConnection | None = None,
    ) -> None:
        """`key` tells it from other builders of that image."""
        self.image, self.progress = image, progress
        self._name = f"{BUILDERS}-{digest([], image, *key)[:8]}"
        self.warnings: list[str] = []
        self._backend, self._cluster, self._is_kept = backend, cluster, is_kept
        self._stand_in, self._clean_up = stand_in, ExitStack()

    def __enter__(self) -> "Builder":
        return self

    def __exit__(self, *_: object) -> None:
        self._clean_up.close()

    @cached_property
    def node(self) -> NodeConnection:
        return self._stand_in or self._clean_up.enter_context(self._running())

    def build(self, part: Part) -> list[Entry]:
        def make(output: Path) -> None:
            self.progress.step(f"Building {part.title}")
            done = self.node.send(
                part.sources, "software.build", root=part.root, arguments=part.arguments
            )
            output.write_bytes(self._output_of(done, part.title))

        built = cached(part.cached_name, make, self.progress)
        return list(unpack(io.BytesIO(built.read_bytes())))

    def run(self, command: Sequence[str], files: list[Entry], title: str) -> bytes:
        """The files are its input, as a tar archive."""
        with pack(files) as archive:
            return self._output_of(self.node.ask(command, archive), title)

    def _output_of(self, done: Result, title: str) -> bytes:
        if not done.ok:
            raise BuildFailed(title, done.stderr)
        if "warning:" in done.stderr:
            self.warnings.append(f"while building {title}:\n{excerpt(done.stderr, 60)}")
        return done.stdout_bytes

    @contextmanager
    def _running(self) -> Iterator[NodeConnection]:
        backend, cluster, name = self._backend, self._cluster, self._name
        found = backend.clusters().get(cluster)
        try:
            if found and name in found.nodes:
                backend.set_running(cluster, name, False)  # a killed slxc's build may still run
            else:
                idle = ("/usr/bin/tini", "--", "sleep", "infinity")
                backend.create_node(cluster, NodePlan(name, self.image, idle))
            backend.set_running(cluster, name, True)
            yield NodeConnection(backend, cluster, name)
        finally:
            if self._is_kept:
                backend.set_running(cluster, name, False)
            else:
                backend.remove(cluster, name)
