"""Does what a plan says. After a crash at any point, a new plan finds what is left to do."""

from contextlib import suppress

from slxc.archive import Entry, pack
from slxc.cluster import fault_log, manifest, stamps
from slxc.cluster.blueprint import is_shared
from slxc.cluster.images import ensure_node_image
from slxc.cluster.node import Node
from slxc.cluster.node_states import give_up_jobs, return_to_service
from slxc.cluster.power import switch_on
from slxc.cluster.reconcile.losses import keeps_slurms_state
from slxc.cluster.reconcile.originals import originals_of
from slxc.cluster.reconcile.plan import Plan
from slxc.cluster.record import has_code
from slxc.cluster.software.builder import BUILDERS, Builder
from slxc.cluster.software.reloading import reload_nodes
from slxc.cluster.software.software import Software
from slxc.errors import SlxcError
from slxc.parallel import counted, in_parallel
from slxc.progress import Progress
from slxc.render.files import render
from slxc.spec import CONTROLLER
from slxc.spec.hostlist import fold

_FILLED = "filled"
"""A note: the shared volumes have had the site's files, which may have been edited since."""


def carry_out(plan: Plan, progress: Progress) -> None:
    cluster, new = plan.cluster, [*plan.added, *plan.replaced]
    _remove_leftovers(plan)
    # First, so that a failed build leaves the cluster as it was.
    maker = _Maker(plan, progress) if new else None
    if fault_log.in_force(plan.state):
        cluster.faults._lift()
    # The first format's record stays, since its nodes lack what a newer one would promise.
    if plan.record != plan.state.record and plan.state.format > 1:
        cluster._backend.set_annotation(cluster.name, "record", plan.record)
    _remove_nodes(plan, progress)

    if plan.kept:
        if maker and CONTROLLER in new:
            maker.make([new.pop(new.index(CONTROLLER))])
        _bring_kept_nodes_in_line(plan, progress)
    if maker and new:
        # Last, since slurmctld has to know them.
        maker.make(sorted(new, key=lambda name: name != CONTROLLER))
    in_parallel(Node._wait_for_services, map(plan.node, [*plan.added, *plan.replaced]))
    if plan.stamps and any(plan.describe()):
        cluster.controller._wait_until_answering("slurmctld")
        return_to_service(cluster.controller, _compute_nodes_touched(plan))


class _Maker:
    """Makes new nodes."""

    def __init__(self, plan: Plan, progress: Progress) -> None:
        self._plan, self._progress, self._backend = plan, progress, plan.cluster._backend
        spec = plan.blueprint.spec
        self._image = ensure_node_image(self._backend, spec, progress)
        is_kept = bool(spec.slurm.source)
        with Builder(self._backend, spec.name, self._image, progress, is_kept=is_kept) as builder:
            self._software = Software(plan.blueprint.code, builder).for_new_nodes(self._backend)

    def make(self, names: list[str]) -> None:
        self._progress.step(f"Starting {len(names)} node{'s' * (len(names) > 1)}")
        counted(self._make, names, self._progress)

    def _make(self, name: str) -> None:
        plan, backend, cluster = self._plan, self._backend, self._plan.cluster.name
        files = plan.files(name)
        listed = plan.manifests.of(files)
        if _FILLED in plan.state.annotations or CONTROLLER in plan.replaced:
            files = [each for each in files if not is_shared(each.path)]
        own: list[Entry] = [
            manifest.as_file(listed),
            stamps.stamp(stamps.CONFIGURATION, manifest.version_of(listed)),
            stamps.stamp(stamps.RELEASE, plan.blueprint.spec.slurm.release),
            stamps.stamp(stamps.IDENTITY, plan.blueprint.identity(name)),
        ]
        backend.create_node(cluster, plan.blueprint.container(name, self._image))
        with pack([*self._software, *files, *own]) as archive:
            backend.seed(cluster, name, archive)
        backend.set_running(cluster, name, True)
        if any(is_shared(each.path) for each in files):
            backend.set_annotation(cluster, _FILLED, "yes")


def _remove_leftovers(plan: Plan) -> None:
    """Of a killed slxc: nodes that never started, and a builder that has no Slurm's build tree."""
    has_source = bool(plan.blueprint.spec.slurm.source)
    for name, state in plan.state.nodes.items():
        if not has_source if name.startswith(BUILDERS) else state == "new":
            plan.cluster._backend.remove(plan.cluster.name, name)


def _remove_nodes(plan: Plan, progress: Progress) -> None:
    cluster = plan.cluster
    if leaving := [*plan.removed, *plan.replaced]:
        progress.step(f"Removing {fold(leaving)}")
        others = [name for name in leaving if name != CONTROLLER]
        counted(lambda name: cluster._backend.remove(cluster.name, name), others, progress)
    with suppress(SlxcError):  # the controller is stopped or lost
        give_up_jobs(cluster.controller, [*plan.disturbed, *plan.added] if plan.stamps else [])
    if CONTROLLER in leaving:
        _hand_over(plan)
        cluster._backend.remove(cluster.name, CONTROLLER)


def _hand_over(plan: Plan) -> None:
    """The old controller writes the shared files, and leaves its state on a volume."""
    controller, keeps = plan.cluster.controller, keeps_slurms_state(plan)
    controller._set_running(True)
    stamps.stamps_of(controller)  # which waits for its init
    accounting = keeps and plan.blueprint.spec.services.accounting
    script = render("hand-over", {"keeps_queue": keeps, "keeps_accounting": accounting})
    controller._ask(["sh", "-ec", script]).check()
    if update := plan.updates.get(CONTROLLER):
        update.install(controller, [], to_stop=[], to_reconfigure=False)
    plan.cluster._backend.set_annotation(plan.cluster.name, _FILLED, "yes")


def _bring_kept_nodes_in_line(plan: Plan, progress: Progress) -> None:
    cluster, controller = plan.cluster, plan.cluster.controller
    stopped = [plan.node(name) for name in plan.kept if plan.state.nodes[name] == "stopped"]
    if stopped:
        progress.step(f"Starting {fold(node.name for node in stopped)}")
        switch_on(controller, stopped, progress)

    def inspect(node: Node) -> stamps.Stamps:
        is_known = plan.runs(node.name) and node.name not in plan.replaced
        return plan.stamps[node.name] if is_known else stamps.stamps_of(node)

    nodes = list(map(plan.node, dict.fromkeys([CONTROLLER, *plan.kept])))
    found = dict(zip(nodes, in_parallel(inspect, nodes), strict=True))
    if has_code(plan.state):
        # First, since the old build may be what keeps a daemon from starting.
        reload_nodes(cluster._backend, cluster.name, found, plan.blueprint.code, progress)

    updated = [name for name in plan.kept if name in plan.updates]
    restarts = {name: plan.restarts(name) for name in updated}

    def update(name: str) -> None:
        is_told = name == CONTROLLER and plan.will_reconfigure
        plan.updates[name].install(
            plan.node(name), originals, to_stop=restarts[name], to_reconfigure=is_told
        )

    def start_daemons(node: Node) -> None:
        chosen = [*found[node].stopped_daemons, *restarts.get(node.name, ())]
        node._start_daemons(chosen if plan.runs(node.name) else None)

    if updated:
        progress.step(f"Updating {fold(updated)}")
        image = found[plan.node(updated[0])].versions[stamps.IMAGE]
        originals = originals_of(plan, updated, image, progress)
        counted(update, [name for name in updated if name != CONTROLLER], progress)
        in_parallel(update, [name for name in updated if name == CONTROLLER])
    start_daemons(controller)
    if plan.will_reconfigure or stamps.RECONFIGURE in found[controller].versions:
        _reconfigure(controller)
    in_parallel(start_daemons, nodes[1:])


def _reconfigure(controller: Node) -> None:
    pending = f"{stamps.FOLDER}/{stamps.RECONFIGURE}"
    if not (done := controller._ask(["sh", "-ec", f"scontrol reconfigure; rm {pending}"])).ok:
        controller._raise_if_a_daemon_failed()
        raise SlxcError(
            "Slurm does not take its new configuration",
            details=done.stderr,
            cure="Mend the setting, and run `slxc up` again. Jobs that run are not affected.",
        )


def _compute_nodes_touched(plan: Plan) -> list[str]:
    """One that the user has set down stays so, unless slxc has started something on it."""
    if fault_log.in_force(plan.state) or not plan.runs(CONTROLLER):
        return list(plan.blueprint.spec.compute_nodes)
    disturbed = set(plan.disturbed)
    return [
        name
        for name in plan.blueprint.spec.compute_nodes
        if name in disturbed or not plan.runs(name) or plan.stamps[name].stopped_daemons
    ]
