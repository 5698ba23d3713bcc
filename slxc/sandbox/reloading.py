"""Brings running nodes' software up to date with its sources."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache

from slxc.archive import Entry
from slxc.backends import Backend
from slxc.connection import ClusterConnection, NodeConnection, agent
from slxc.connection.inspection import inspect
from slxc.connection.lock import cluster_lock
from slxc.errors import SlxcError
from slxc.nodes.code import Code
from slxc.nodes.live_code import live_folders
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.sandbox.builder import BuildFailed
from slxc.sandbox.software import Software
from slxc.spec.hostlist import fold
from slxc.state.fingerprints import IMAGE
from slxc.state.recording import code_of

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
    restarted: dict[str, list[str]] = field(default_factory=dict)
    """Each daemon with its nodes."""
    warnings: list[str] = field(default_factory=list)


def software_of(backend: Backend, code: Code, progress: Progress) -> SoftwareOn:
    software = cache(lambda tree, image: Software(code, tree, image, backend, progress))
    return lambda node, image: software(code.tree_on(node), image)


def reload_cluster(cluster: ClusterConnection, progress: Progress) -> Reloaded:
    with cluster_lock(cluster.name, progress):
        code, running = code_of(cluster.present_record(), cluster.name), cluster.running_nodes()
        found = in_parallel(lambda node: inspect(node).fingerprints, running)
        software = software_of(cluster.backend, code, progress)
        outcome = reload_nodes(dict(zip(running, found, strict=True)), software)
    if missed := [name for name, node in cluster.nodes.items() if node not in running]:
        outcome.warnings.append(f"Not running, and left for `slxc up`: {fold(missed)}")
    return outcome


def reload_nodes(nodes: Fingerprints, software_on: SoftwareOn) -> Reloaded:
    """All is built before anything is installed, so a failed build changes no node."""
    outcome, updates = Reloaded(), dict[NodeConnection, list[Entry]]()
    wanted = {node: software_on(node.name, each[IMAGE]) for node, each in nodes.items()}
    for software in dict.fromkeys(wanted.values()):
        alike = {node: each for node, each in nodes.items() if wanted[node] is software}
        try:
            updates |= _built(alike, software, outcome)
        except BuildFailed as error:
            error.cure = "The nodes keep their last good build."
            raise
    restarts = in_parallel(lambda node: _install(node, updates[node]), updates)
    for node, daemons in zip(updates, restarts, strict=True):
        for daemon in daemons:
            outcome.restarted.setdefault(daemon, []).append(node.name)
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


def _install(node: NodeConnection, files: list[Entry]) -> list[str]:
    """Returns the daemons that it restarted, once they answer."""
    daemons = sorted((each for each in node.daemons if each.loads_slurm), key=lambda d: d.stage)
    done = node.send(files, "software.install", restartable=[each.name for each in daemons])
    try:
        restarted: list[str] = agent.result_of("software.install", done)
    except agent.AgentError as error:
        brief = f"cannot install the new build on {node.name}"
        raise SlxcError(brief, details=error.details) from None
    node.daemons.wait_until_answering(restarted)
    return restarted
