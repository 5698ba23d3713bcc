"""What a new container inherits from an earlier one of its name, and what goes with that one."""

from collections.abc import Iterator
from dataclasses import dataclass

from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.reconcile.comparison import Comparison
from slxc.reconcile.file_changes import FileChanges
from slxc.reconcile.release_changes import ReleaseChange, present_release
from slxc.services import Data, Service, all_services


@dataclass(frozen=True)
class Departure:
    """A container that is removed."""

    name: str
    runs: bool
    failure: str
    """Why nothing can be asked of it."""
    written: tuple[str, ...] | None
    """The user's files that go with it. None if that is not known."""
    edited: tuple[str, ...] = ()
    """The user's edits, on its volumes, that `changes` overwrites."""
    changes: FileChanges | None = None
    """It makes these on its volumes first, since its successor cannot tell what to change."""
    handed_over: tuple[Data, ...] = ()
    """Data that is on no volume, and that its successor takes."""
    lost_data: tuple[Data, ...] = ()
    """Data that is on no volume, and cannot be handed over."""
    leaves_volumes_behind: bool = False
    has_data: bool = False
    """Whether it or its successor has daemons that save data as they stop."""


@dataclass(frozen=True)
class Discarded:
    """A predecessor's data whose service is off now."""

    data: Data
    folder: str
    """On the data volume."""


@dataclass(frozen=True)
class Arrival:
    """A container that is made."""

    name: str
    discarded: tuple[Discarded, ...] = ()
    release_changes: tuple[ReleaseChange, ...] = ()
    """Of the data that it has, or lends to others."""
    overwritten: tuple[str, ...] = ()
    """Files on volumes that it writes although nobody could tell whether they were edited."""
    is_restored: bool = False
    """Whether its predecessor was removed by something other than slxc."""
    missing_data: tuple[Data, ...] = ()
    """What went with that."""


def departure_of(name: str, nodes: Comparison) -> Departure:
    found, successor = nodes.observed.nodes[name], nodes.wanted.nodes.get(name)
    files, changes = found.files, nodes.changes.get(name)
    edited = tuple(filter(volumes.is_on_volume, files.edited)) if files and changes else ()
    if not successor and files and files.is_certain:
        # Its volumes stay for a later node of its name, whose spec may have other files.
        kept = {path: files.manifest[path] for path in files.edited if path in files.manifest}
        changes = FileChanges(files.manifest, files.manifest, kept, ())
    changes = changes.on_volumes() if changes else None
    on_root = [] if nodes.has_volume(LAYOUT.data_volume, name) else _inherited_data(name, nodes)
    return Departure(
        name,
        nodes.runs(name),
        found.failure,
        written=files.written if files and files.is_certain else None,
        edited=edited,
        changes=changes if changes and changes.paths else None,
        handed_over=() if found.failure else tuple(on_root),
        lost_data=tuple(
            each for each in on_root if found.failure and each in _old_data(name, nodes)
        ),
        leaves_volumes_behind=bool(successor and found.engine_host != successor.container.host),
        has_data=bool(successor and successor.data)
        or any(each.data for each in _old_services(name, nodes)),
    )


def arrival_of(name: str, nodes: Comparison) -> Arrival:
    record, found = nodes.observed.record, nodes.observed.nodes.get(name)
    is_recorded = bool(record and name in record.nodes)
    has_disk = nodes.has_volume(volumes.PRIVATE[0], name)
    # A prune may have taken its volumes too. But only a controller is sure to have been made by the
    # `up` that recorded it, since it comes before the others.
    has_existed = has_disk or (name == nodes.controller and bool(nodes.observed.nodes))
    is_restored = is_recorded and has_existed and not found and name not in nodes.observed.unstarted
    has_data = (
        bool(found)
        or nodes.has_volume(LAYOUT.data_volume, name)
        or (has_disk and name in nodes.observed.handed_over)
    )
    old, own = _old_data(name, nodes), nodes.wanted.nodes[name]
    knows_edits = (found and not found.failure) or (is_recorded and not nodes.changes_key("files"))
    return Arrival(
        name,
        discarded=tuple(
            Discarded(each, volumes.folder_on_volume(each, present_release(each, nodes.observed)))
            for each in old
            if has_data and each not in own.data
        ),
        release_changes=tuple(each for each in nodes.release_changes if each.data in own.data),
        overwritten=() if knows_edits else tuple(_on_existing_volumes(name, nodes)),
        is_restored=is_restored,
        missing_data=tuple(old) if is_restored and not has_data else (),
    )


def _old_services(name: str, nodes: Comparison) -> list[Service]:
    record = nodes.observed.record
    return record.nodes[name].known_services if record and name in record.nodes else []


def _old_data(name: str, nodes: Comparison) -> list[Data]:
    """The controller answers for that of all nodes, since it is on the controller's volume."""
    if name != nodes.controller or not (record := nodes.observed.record):
        return []
    used = {service for node in record.nodes.values() for service in node.services}
    placed = {each.name: each for each in nodes.wanted.controller.data}
    old = volumes.data_of((each for each in all_services() if each.name in used), {})
    return [placed.get(each.name, each) for each in old]


def _inherited_data(name: str, nodes: Comparison) -> list[Data]:
    if name != nodes.controller:
        return []
    unusable = [each.data for each in nodes.release_changes if each.starts_afresh]
    return [each for each in nodes.wanted.controller.data if each not in unusable]


def _on_existing_volumes(name: str, nodes: Comparison) -> Iterator[str]:
    for entry in nodes.wanted.nodes[name].files:
        volume, owner = (
            f"/{entry.path.split('/')[1]}",
            None if volumes.is_shared(entry.path) else name,
        )
        if (
            volumes.is_on_volume(entry.path)
            and not entry.is_folder
            and nodes.has_volume(volume, owner)
        ):
            yield entry.path
