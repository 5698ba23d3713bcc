"""`reload`: brings software and [[files]] up to date with the sources that a cluster remembers."""

from dataclasses import replace

from slxc import reconcile
from slxc.archive import digest
from slxc.cluster.planning import Planner
from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.inspection import inspect
from slxc.connection.lock import cluster_lock
from slxc.layout import LAYOUT
from slxc.nodes.files import as_users_see_it
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.reconcile import site_files
from slxc.reconcile.actions.action import some_of
from slxc.reconcile.diff import diff_of_files
from slxc.sandbox.acceptance import Change
from slxc.sandbox.reloading import Fingerprints, Reloaded, SoftwareOn, reload_nodes, software_of
from slxc.spec.hostlist import fold
from slxc.state.fingerprints import CONFIGURATION, UNCONFIRMED
from slxc.state.record import ANNOTATION, Record, record_in
from slxc.state.recording import code_of, digests_of, sources_of_files, spec_of

_SITE_FILES = "site-files"
"""A fingerprint that spares the next reload the comparison, until either side has changed."""


def reload_cluster(cluster: ClusterConnection, progress: Progress) -> Reloaded:
    with cluster_lock(cluster.name, progress):
        state = cluster.state()
        record, running = record_in(state), cluster.running_nodes(state)
        software = software_of(cluster.backend, code_of(record, cluster.name), progress)
        found = in_parallel(lambda node: inspect(node).fingerprints, running)
        nodes = dict(zip(running, found, strict=True))
        missed = [name for name, node in cluster.nodes.items() if node not in running]
        sources = sources_of_files(record)
        gone = [each for each in sources if not each.exists()]
        digests = digests_of(sources) if not gone else []
        marks = (
            each.get(_SITE_FILES) == _mark(digests, each.get(CONFIGURATION, "")) for each in found
        )
        if not digests or all(marks):
            outcome = _reload_software(cluster, nodes, software, progress)
        else:
            outcome = _reload_with_files(cluster, record, digests, nodes, software, progress)
            if not missed and digests != record.contents.get("files"):
                contents = record.contents | {"files": digests}
                text = record.model_copy(update={"contents": contents}).text()
                cluster.backend.set_annotation(cluster.name, ANNOTATION, text)
    if gone:
        outcome.warnings.append(f"[[files]] are left as they are, since {gone[0]} is gone.")
    if missed:
        outcome.warnings.append(f"Not running, and left for `slxc up`: {fold(missed)}")
    return outcome


def _reload_software(
    cluster: ClusterConnection, nodes: Fingerprints, software: SoftwareOn, progress: Progress
) -> Reloaded:
    outcome, change = reload_nodes(nodes, software), Change(cluster, progress)
    unconfirmed = {node.name for node, each in nodes.items() if UNCONFIRMED in each}
    if changed := outcome.changed_nodes | unconfirmed:
        with change.undone_if_refused(changed):
            change.confirm(changed)
    return replace(outcome, restarted=change.restarted)


def _reload_with_files(
    cluster: ClusterConnection,
    record: Record,
    digests: list[str | None],
    nodes: Fingerprints,
    software: SoftwareOn,
    progress: Progress,
) -> Reloaded:
    planner = Planner.of(cluster.backend, spec_of(record, cluster.name, with_files=True))
    assert planner.found
    comparison = site_files.compare(planner.wanted(planner.found), nodes, planner.found.format)
    work = reconcile.Work(cluster, comparison.wanted, software, progress)
    outcome = reload_nodes(nodes, software)
    with work.change.undone_if_refused(comparison.kept):
        reconcile.apply(diff_of_files(comparison, outcome.changed_nodes), work)

    def mark(node: NodeConnection) -> None:
        has_changed = node.name in comparison.changes
        now = comparison.wanted.nodes[node.name].configuration
        text = _mark(digests, now if has_changed else nodes[node].get(CONFIGURATION, ""))
        node.call("node.set_fingerprint", name=_SITE_FILES, text=text)

    in_parallel(mark, nodes)
    paths = {path for each in comparison.changes.values() for path in each.paths}
    if names := sorted(as_users_see_it(path) for path in paths - {LAYOUT.served_version}):
        outcome.rebuilt.append(some_of(names))
    restarted = work.change.restarted
    for name in comparison.kept:
        for daemon in comparison.restarts(name):
            restarted.setdefault(daemon, []).append(name)
    return replace(outcome, restarted=restarted)


def _mark(digests: list[str | None], configuration: str) -> str:
    return digest([], *map(str, digests), configuration)
