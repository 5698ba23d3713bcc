"""Restoring a snapshot: what is checked and asked before anything changes."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from slxc.backends import Backend, ClusterState, NameTaken
from slxc.cluster import from_snapshot, power, swapping
from slxc.cluster.swapping import CannotReplace
from slxc.connection import ClusterConnection, engines
from slxc.connection.joining import records_of_joiners
from slxc.connection.lock import changing
from slxc.errors import SlxcError
from slxc.gpus import hardware_of
from slxc.paths import cluster_folder
from slxc.progress import Progress
from slxc.snapshots import specs
from slxc.snapshots.file import IMAGES, opened
from slxc.snapshots.store import Snapshot
from slxc.state.record import record_in

_IMAGES = "to put its node images into your cache, where other clusters use them"
_Found = tuple[Backend, ClusterState] | None


@dataclass(frozen=True)
class Question:
    cluster: str
    replaces: bool
    access: list[str]
    """What somebody else's file asks of this machine."""

    def __str__(self) -> str:
        loss = f"This replaces the cluster {self.cluster}, with its jobs and files."
        lines = [loss] if self.replaces else []
        if self.access:
            lines += ["The snapshot wants:", *(f"  {each}" for each in self.access)]
        return "\n".join(lines)

    def refusal(self, cure: str) -> SlxcError:
        return SlxcError(
            "nothing was restored, since that needs a yes", details=str(self), cure=cure
        )


def restore(
    source: Snapshot | Path,
    name: str | None,
    consent: Callable[[Question], None],
    progress: Progress,
    *,
    backend: str | None = None,
    without_access: bool = False,
) -> ClusterConnection:
    """By default it has the snapshot's name, and the back end of what it replaces."""
    is_own = isinstance(source, Snapshot)
    with opened(source.path if isinstance(source, Snapshot) else source) as file:
        progress.step("Checking the snapshot")
        file.check()
        name = name or file.index.cluster
        swapping.undo_unfinished(name, progress)
        found = engines.Survey().look_for(name)
        choices = {"name": name}
        if backend := backend or (found and found[0].name):
            choices["backend"] = backend
        with _folder_for_sources(name) as folder:
            spec = specs.spec_in(file, choices, folder, progress, is_own=is_own)
            spec = specs.without_access(spec) if without_access else spec
            hardware_of(spec)  # which refuses a GPU that the host lacks
            _refuse_if_not_replaceable(found)
            wanted = [] if is_own else [*specs.access_of(spec), *[_IMAGES] * file.has(IMAGES)]
            if found or wanted:
                consent(Question(name, bool(found), wanted))
            from_snapshot.load_images(file, spec, folder, progress)
            old = _running(found, progress) if found else None
            with changing(name, progress):
                if not found and engines.Survey().look_for(name):
                    raise NameTaken(name, "somebody else has just made")
                return swapping.swap(old, file, spec, progress)


@contextmanager
def _folder_for_sources(name: str) -> Iterator[Path]:
    """A cluster reads its sources for as long as it lives."""
    parent = cluster_folder(name) / "sources"
    parent.mkdir(0o700, parents=True, exist_ok=True)
    folder = Path(mkdtemp(dir=parent))
    try:
        yield folder
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    for earlier in set(parent.iterdir()) - {folder}:
        shutil.rmtree(earlier, ignore_errors=True)


def _refuse_if_not_replaceable(found: _Found) -> None:
    if not found:
        return
    backend, state = found
    record = record_in(state)
    if record.joined_cluster or records_of_joiners(state.name, backend.clusters()):
        raise CannotReplace(state.name, "It shares its accounting with another cluster.")
    if state.spans_hosts or state.hosts or "shared_path" in record.settings:
        raise CannotReplace(state.name, "It uses several hosts, or a shared_path.")


def _running(found: tuple[Backend, ClusterState], progress: Progress) -> ClusterConnection:
    backend, state = found
    cluster = ClusterConnection(backend, state.name, record_in(state))
    if any(state.nodes.get(each) != "running" for each in cluster.nodes):
        try:
            power.start(cluster, progress)
        except SlxcError as error:
            raise CannotReplace(cluster.name, error.brief) from None
    return cluster
