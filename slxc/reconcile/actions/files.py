"""Actions on the files of nodes that stay."""

import io
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from slxc.archive import Entry, unpack
from slxc.connection import NodeConnection, agent
from slxc.connection.inspection import inspect
from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.nodes.boot import is_boot_file
from slxc.nodes.files import as_users_see_it
from slxc.nodes.manifest import version_of
from slxc.parallel import counted, in_parallel
from slxc.reconcile.actions.action import Action, Work, on_nodes, some_of
from slxc.reconcile.file_changes import FileChanges
from slxc.sandbox.builder import Builder
from slxc.sandbox.reloading import reload_nodes
from slxc.services import BootScript
from slxc.spec.hostlist import fold
from slxc.state.fingerprints import CONFIGURATION, RECONFIGURE

_PACK = ["tar", "--create", "--no-recursion", "--ignore-failed-read", "--null", "--files-from=-"]


@dataclass(frozen=True)
class Reload(Action):
    outdated: Mapping[str, tuple[str, ...]]
    """The parts of each node's software. Those of a stopped node are found once it runs."""

    def steps(self) -> Iterable[str]:
        return on_nodes(
            (f"reload {some_of(parts)}", n) for n, parts in self.outdated.items() if parts
        )

    def apply(self, work: Work) -> None:
        nodes = [work.cluster.nodes[name] for name in self.outdated]
        found = in_parallel(lambda node: inspect(node).fingerprints, nodes)
        reload_nodes(dict(zip(nodes, found, strict=True)), work.software_on)


@dataclass(frozen=True)
class Update:
    node: str
    changes: FileChanges
    image: str
    edited: tuple[str, ...]
    is_certain: bool
    to_stop: tuple[str, ...]
    """They stay stopped for a later action, and so for the next `up` after a crash."""
    needs_reconfigure: bool


@dataclass(frozen=True)
class UpdateFiles(Action):
    updates: tuple[Update, ...]

    def steps(self) -> Iterable[str]:
        return on_nodes(
            (f"update {_named(each.changes.paths)}", each.node) for each in self.updates
        )

    def losses(self) -> Iterable[str]:
        return on_nodes((edits(e.edited, is_certain=e.is_certain), e.node) for e in self.updates)

    def apply(self, work: Work) -> None:
        work.progress.step(f"Updating {fold(each.node for each in self.updates)}")
        images = dict.fromkeys(each.image for each in self.updates)
        originals = {image: self._originals(image, work) for image in images}

        def update(each: Update) -> None:
            scripts = work.wanted.nodes[each.node].boot_scripts
            install(
                work.cluster.nodes[each.node],
                each.changes,
                each.edited,
                restored=[e for e in originals[each.image] if e.path in each.changes.removed],
                scripts=[script for script in scripts if each.changes.matches(script.reads)],
                to_stop=each.to_stop,
                fingerprints={RECONFIGURE: "pending"} if each.needs_reconfigure else {},
            )

        # The controller comes last, so that slurmctld is stopped for the shortest time.
        controller = work.cluster.controller.name
        counted(update, [each for each in self.updates if each.node != controller], work.progress)
        in_parallel(update, [each for each in self.updates if each.node == controller])

    def _originals(self, image: str, work: Work) -> list[Entry]:
        """The image's own files come back. Only a container that no spec has touched has them."""
        removed = {
            path for each in self.updates if each.image == image for path in each.changes.removed
        }
        paths = sorted(
            path for path in removed if not (volumes.is_on_volume(path) or _is_slxcs(path))
        )
        if not paths:
            return []
        cluster, is_kept = work.cluster, work.wanted.has_own_slurm
        with Builder(
            cluster.backend, cluster.name, image, work.progress, is_kept=is_kept
        ) as builder:
            packed = builder.node.ask(_PACK, os.fsencode("\0".join(paths))).check()
        return list(unpack(io.BytesIO(packed.stdout_bytes)))


def install(
    node: NodeConnection,
    changes: FileChanges,
    given_up: Sequence[str],
    *,
    restored: Sequence[Entry] = (),
    scripts: Sequence[BootScript] = (),
    to_stop: Sequence[str] = (),
    fingerprints: Mapping[str, str] | None = None,
) -> None:
    paths = set(changes.paths)
    files = [each for each in changes.files if each.path in paths]
    done = node.send(
        [*restored, *files],
        "files.update",
        manifest=changes.new,
        volumes=volumes.ALL,
        changing=changes.paths,
        given_up=given_up,
        to_stop=sorted(to_stop, key=lambda name: -node.daemons[name].stage),
        removed=sorted(changes.removed),
        restored=[each.path for each in restored],
        in_homes=[each.path for each in files if each.path.startswith("/home/")],
        writing_scripts=[each.name for each in scripts if each.writes_files],
        other_scripts=[each.name for each in scripts if not each.writes_files],
        fingerprints={**(fingerprints or {}), CONFIGURATION: version_of(changes.new)},
    )
    try:
        agent.result_of("files.update", done)
    except agent.AgentError as error:
        raise SlxcError(f"cannot update the files of {node.name}", details=error.details) from None


def edits(paths: Sequence[str], *, is_certain: bool) -> str:
    whose = "your" if is_certain else "any"
    return f"{whose} edits to {some_of(list(map(as_users_see_it, paths)))}" if paths else ""


def _is_slxcs(path: str) -> bool:
    return path.startswith(f"{LAYOUT.configuration}/")


def _named(paths: Sequence[str]) -> str:
    """slxc's own files only follow from the spec, so they come last."""
    shown = sorted(
        map(as_users_see_it, paths), key=lambda path: _is_slxcs(path) or is_boot_file(path)
    )
    return some_of(shown) or "files"
