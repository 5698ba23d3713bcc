"""Puts a snapshot in a cluster's place, or else the cluster back.

An engine cannot swap one cluster for another at a stroke. So the old one is saved first, and
until the new one is whole, that copy is what the name stands for.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp

from slxc.cluster import from_snapshot
from slxc.connection import ClusterConnection, engines
from slxc.connection.lock import changing
from slxc.errors import SlxcError
from slxc.paths import cluster_folder, unfinished_restore
from slxc.progress import Progress
from slxc.snapshots import specs, store
from slxc.snapshots.file import SnapshotFile, opened
from slxc.snapshots.saving import save_while_locked
from slxc.spec import ClusterSpec
from slxc.state.recording import spec_of

_OLD = "old.slxc"


class CannotReplace(SlxcError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(
            f"{name} is left as it is, since a restore that failed could not bring it back",
            details=reason.strip(),
            cure="Mend that, restore under another --name, or first remove the cluster with "
            f"`slxc down --name {name}`.",
        )


def swap(
    old: ClusterConnection | None, file: SnapshotFile, spec: ClusterSpec, progress: Progress
) -> ClusterConnection:
    """For a caller that holds the cluster's lock."""
    mark = unfinished_restore(spec.name)
    preparing = mark.with_suffix(".new")
    shutil.rmtree(preparing, ignore_errors=True)
    preparing.mkdir()
    if old:
        from_snapshot.prepare(spec, progress)
        try:
            from_snapshot.prepare(spec_of(old.record, old.name, with_files=True), progress)
            save_while_locked(old, preparing / _OLD, progress)
        except SlxcError as error:
            raise CannotReplace(old.name, f"{error.brief}\n{error.details}") from None
    preparing.rename(mark)
    try:
        _remove(spec.name)
        cluster = from_snapshot.create(file, spec, progress, must_work=not file.index.is_broken)
    except BaseException:
        with suppress(SlxcError):  # the mark stays, and the first error says more
            _go_back(spec.name, progress)
        raise
    _drop_mark(spec.name)
    return cluster


def undo_unfinished(name: str, progress: Progress) -> None:
    """Goes back to what was there before a restore that was killed, if one was."""
    if unfinished_restore(name).exists():
        with changing(name, progress):
            if unfinished_restore(name).exists():  # or it was only under way
                progress.warn(f"A restore of {name} was cut short.")
                _go_back(name, progress)


def _go_back(name: str, progress: Progress) -> None:
    progress.step("Going back")
    _remove(name)
    if (copy := unfinished_restore(name) / _OLD).exists():
        folder = Path(mkdtemp(dir=cluster_folder(name) / "sources"))
        try:
            with opened(copy) as file:
                spec = specs.spec_in(file, {}, folder, progress, is_own=True)
                from_snapshot.create(file, spec, progress, must_work=False)
            progress.warn(f"{name} is back from a snapshot, with its running jobs requeued.")
        except SlxcError as error:
            _remove(name)
            copy.rename(store.path_of(label := store.new_label(name)))
            progress.warn(
                f"{name} cannot be brought back just now: {error.brief}. It is kept as a "
                f"snapshot, for `slxc snapshot restore {label}`."
            )
    _drop_mark(name)


def _drop_mark(name: str) -> None:
    mark = unfinished_restore(name)
    shutil.rmtree(mark.rename(mark.with_suffix(".new")))


def _remove(name: str) -> None:
    if found := engines.Survey().look_for(name):
        found[0].remove(name)
