"""Brings running nodes' software up to date with its sources."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from slxc.archive import Entry
from slxc.backends import Backend
from slxc.connection import NodeConnection, agent
from slxc.errors import SlxcError
from slxc.nodes.code import Code
from slxc.nodes.live_code import live_folders
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.sandbox.builder import BuildFailed
from slxc.sandbox.software import Software
from slxc.state.fingerprints import IMAGE

SoftwareOn = Callable[[str, str], Software]
"""Gives a node's software as it is built on an image. Nodes that are alike get the same object."""
Fingerprints = Mapping[NodeConnection, Mapping[str, str]]
_NOT_LIVE = (
    "Nodes cannot read the folders of your Python sources, so an edit takes `slxc reload`. "
    "The engine is on another machine, or a folder is gone or private. "
    "Nodes see one that was deleted and made anew after `slxc stop` and `slxc start`."
)


@dataclass(frozen=True)
class Reloaded:
    rebuilt: list[str] = field(default_factory=list)
    changed_nodes: set[str] = field(default_factory=set)
    restarted: dict[str, list[str]] = field(default_factory=dict)
    """Each daemon with its nodes."""
    warnings: list[str] = field(default_factory=list)


def software_of(backend: Backend, code: Code, progress: Progress) -> SoftwareOn:
    software = cache(lambda tree, image: Software(code, tree, image, backend, progress))
    return lambda node, image: software(code.tree_on(node), image)


def reload_nodes(nodes: Fingerprints, software_on: SoftwareOn) -> Reloaded:
    """All is built before anything is installed, so a failed build changes no node.

    Daemons load it when the change is confirmed.
    """
    outcome, updates = Reloaded(), dict[NodeConnection, list[Entry]]()
    wanted = {node: software_on(node.name, each[IMAGE]) for node, each in nodes.items()}
    for software in dict.fromkeys(wanted.values()):
        alike = {node: each for node, each in nodes.items() if wanted[node] is software}
        try:
            updates |= _built(alike, software, outcome)
        except BuildFailed as error:
            error.cure = "The nodes keep their last good build."
            raise
    in_parallel(lambda node: install(node, updates[node]), updates)
    outcome.changed_nodes.update(node.name for node in updates)
    return outcome


def live_warnings(code: Code, node: NodeConnection) -> list[str]:
    has_sources = not all(each.is_ours for each in live_folders(code).values())
    return [_NOT_LIVE] if has_sources and not node.call("node.sees_live_code") else []


def _built(
    nodes: Fingerprints, software: Software, outcome: Reloaded
) -> dict[NodeConnection, list[Entry]]:
    """The files for each node that lacks any."""
    first, updates = next(iter(nodes)), dict[NodeConnection, list[Entry]]()
    # In a node, which saves the second that a builder's start takes.
    with software.builder(first.cluster, stand_in=first) as builder:
        for part in software.all_parts:
            installed = {node: each.get(part.name, "") for node, each in nodes.items()}
            behind = set(installed.values()) - {part.digest}
            files = {build: software.update(builder, part, build) for build in behind}
            if behind and part.title not in outcome.rebuilt:
                outcome.rebuilt.append(part.title)
            for node in (node for node in nodes if installed[node] in behind):
                updates.setdefault(node, []).extend(files[installed[node]])
    outcome.warnings.extend(builder.warnings)
    return updates


def install(node: NodeConnection, files: list[Entry]) -> None:
    try:
        agent.result_of("software.install", node.send(files, "software.install"))
    except agent.AgentError as error:
        brief = f"cannot install the new build on {node.name}"
        raise SlxcError(brief, details=error.details) from None
