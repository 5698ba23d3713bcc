"""Brings running nodes' software up to date with its sources."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from slxc.archive import Entry, pack
from slxc.backends import Backend
from slxc.cache import locked
from slxc.cluster.cluster import Cluster
from slxc.cluster.node import Node
from slxc.cluster.recording import code_of
from slxc.cluster.software.builder import Builder, BuildFailed
from slxc.cluster.software.code import Code
from slxc.cluster.software.software import Software
from slxc.cluster.stamps import IMAGE, LIVE_CODE, Stamps, stamps_of
from slxc.errors import SlxcError
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import fold

# In a mount namespace, where the node's copies can be uncovered while jobs see the live code.
_INSTALL = f"{LIVE_CODE} off; exec /usr/libexec/slxc/install-files.py"


@dataclass(frozen=True)
class Reloaded:
    rebuilt: list[str] = field(default_factory=list)
    restarted: dict[str, list[str]] = field(default_factory=dict)
    """Each daemon with its nodes."""
    warnings: list[str] = field(default_factory=list)


def reload_cluster(cluster: Cluster, progress: Progress) -> Reloaded:
    with locked(f"cluster-{cluster.name}", progress):
        code, running = code_of(cluster._state()), cluster._running_nodes()
        stamps = dict(zip(running, in_parallel(stamps_of, running), strict=True))
        outcome = reload_nodes(cluster._backend, cluster.name, stamps, code, progress)
    if missed := [node.name for node in cluster.nodes if node not in running]:
        outcome.warnings.append(f"Not running, and left for `slxc up`: {fold(missed)}")
    return outcome


def reload_nodes(
    backend: Backend, cluster: str, nodes: Mapping[Node, Stamps], code: Code, progress: Progress
) -> Reloaded:
    """All is built before anything is installed, so a failed build changes no node."""
    stamps = {node: each.versions for node, each in nodes.items()}
    controller = next(node for node in nodes if node.name == CONTROLLER)
    has_source = code.slurm.source is not None
    updates: dict[Node, list[Entry]] = {node: [] for node in nodes}
    with Builder(
        backend,
        cluster,
        stamps[controller][IMAGE],
        progress,
        is_kept=has_source,
        stand_in=None if has_source else controller,  # which saves the second that a start takes
    ) as builder:
        software, outcome = Software(code, builder), Reloaded(warnings=builder.warnings)
        for part in software.everything(backend):
            behind = {stamps[node].get(part.name, "") for node in nodes} - {part.digest}
            try:
                files = {stamp: software.update(part, {part.name: stamp}) for stamp in behind}
            except BuildFailed as error:
                error.cure = "The nodes keep their last good build."
                raise
            outcome.rebuilt.extend([part.title] if behind else [])
            for node in nodes:
                updates[node] += files.get(stamps[node].get(part.name, ""), [])

    outdated = [node for node in nodes if updates[node]]
    restarts = in_parallel(lambda node: _install(node, updates[node]), outdated)
    for node, daemons in zip(outdated, restarts, strict=True):
        for daemon in daemons:
            outcome.restarted.setdefault(daemon, []).append(node.name)
    return outcome


def _install(node: Node, files: list[Entry]) -> list[str]:
    """Returns the daemons that it restarted, once they answer."""
    with pack(files) as archive:
        done = node._ask(["unshare", "--mount", "sh", "-ec", _INSTALL], archive)
    if not done.ok:
        raise SlxcError(f"cannot install the new build on {node.name}", details=done.stderr)
    for daemon in done.stdout.split():
        node._wait_until_answering(daemon)
    return done.stdout.split()
