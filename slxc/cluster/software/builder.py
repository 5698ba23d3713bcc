"""Where parts are built: in a node of the cluster's image that runs no daemon, or on ctl."""

import io
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from slxc.archive import Entry, digest, pack, unpack
from slxc.backends import Backend, NodePlan
from slxc.cache import cached
from slxc.cluster.node import Node
from slxc.cluster.software.parts import Part
from slxc.errors import SlxcError, last_lines
from slxc.progress import Progress

BUILDERS = "0-builder"
"""How their names start, which no hostlist can hold."""

# In a mount namespace, so that sources lie where they will be installed and disturb nothing.
_BUILD = """
mkdir -p "$1"; mount -t tmpfs -o mode=755 build "$1"; tar -xC /; cd "$1/lib"; shift
exec python3 -B -m slxc.guest.building "$@"
"""


class BuildFailed(SlxcError):
    def __init__(self, title: str, output: str) -> None:
        super().__init__(f"could not build {title}", details=last_lines(output, 60))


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
        stand_in: Node | None = None,
    ) -> None:
        self.image, self.progress = image, progress
        self.warnings: list[str] = []
        self._backend, self._cluster, self._is_kept = backend, cluster, is_kept
        self._stand_in, self._clean_up = stand_in, ExitStack()

    def __enter__(self) -> "Builder":
        return self

    def __exit__(self, *_: object) -> None:
        self._clean_up.close()

    @cached_property
    def node(self) -> Node:
        return self._stand_in or self._clean_up.enter_context(self._running())

    def build(self, part: Part) -> list[Entry]:
        def make(output: Path) -> None:
            self.progress.step(f"Building {part.title}")
            command = ["unshare", "--mount", "sh", "-ec", _BUILD, "build", part.root]
            output.write_bytes(self.run([*command, *part.arguments], part.sources, part.title))

        built = cached(f"{part.name}-{part.digest}.tar", make, self.progress)
        return list(unpack(io.BytesIO(built.read_bytes())))

    def run(self, command: Sequence[str], files: list[Entry], title: str) -> bytes:
        """The files are its input, as a tar archive."""
        with pack(files) as archive:
            done = self.node._ask(command, archive)
        if not done.ok:
            raise BuildFailed(title, done.stderr)
        if "warning:" in done.stderr:
            self.warnings.append(f"while building {title}:\n{last_lines(done.stderr, 60)}")
        return done.stdout_bytes

    @contextmanager
    def _running(self) -> Iterator[Node]:
        backend, cluster = self._backend, self._cluster
        name = f"{BUILDERS}-{digest([], self.image)[:8]}"
        found = backend.clusters().get(cluster)
        try:
            if found and name in found.nodes:
                backend.set_running(cluster, name, False)  # a killed slxc's build may still run
            else:
                idle = ("/usr/bin/tini", "--", "sleep", "infinity")
                backend.create_node(cluster, NodePlan(name, self.image, idle))
            backend.set_running(cluster, name, True)
            yield Node(backend, cluster, name)
        finally:
            if self._is_kept:
                backend.set_running(cluster, name, False)
            else:
                backend.remove(cluster, name)
