"""Ready means that every node is in service and a step has run as an ordinary user."""

import re
import time

from slxc.connection.cluster import ClusterConnection
from slxc.connection.crashes import explanation
from slxc.connection.daemons import start_timeout
from slxc.connection.node import NodeConnection
from slxc.connection.node_states import SUSPICION_DELAY, SlurmState, slurm_states
from slxc.doctor import USER_NAMESPACE_TEST, NoUserNamespaces
from slxc.errors import SlxcError, last_lines
from slxc.progress import Progress
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.spec import ClusterSpec
from slxc.spec.basics import READY_JOB
from slxc.spec.hostlist import expand, fold
from slxc.waiting import NotYet, TimedOut, wait_for

_ADMINISTRATOR_MUST_ACT = ("drain", "inval", "fail")


class NotReady(SlxcError):
    """The daemons run, and what is in the way can be mended in the running cluster."""


def wait_until_ready(cluster: ClusterConnection, spec: ClusterSpec, progress: Progress) -> None:
    states = wait_for_nodes(cluster, progress)
    progress.step("Running a first job")
    # Where the user's own jobs fill the cluster, they are the proof.
    idle = "idle~" if _is_all_in_cloud(spec) else "idle"
    is_full = bool(states) and not any(each.state == idle for each in states.values())
    if spec.ready.enabled and not is_full:
        try:
            step = _submitter(cluster, spec).run(_first_step(spec))
        except SlxcError as error:
            raise _failed_step(cluster, error.details or error.brief) from None
        if " launch failed: " in step.stderr:  # after which some releases give status 0
            raise _failed_step(cluster, step.stderr.strip())
        if _is_all_in_cloud(spec):
            _power_down_again(cluster, [name for name in states if states[name].state == idle])


def _submitter(cluster: ClusterConnection, spec: ClusterSpec) -> NodeConnection:
    """The login node, unless some are older: a newer srun fails on them if its job had to wait."""
    specs = spec.per_node()
    groups = sorted(spec.nodes, key=lambda group: group.cloud)
    containers = [cluster.login.name, *(next(iter(group.containers)) for group in groups)]
    oldest = cluster.node(min(containers, key=lambda name: specs[name].slurm.release))
    return cluster.node(oldest.slurm_names[0])


def _is_all_in_cloud(spec: ClusterSpec) -> bool:
    """Then the first job has to power a node up."""
    return not _always_on_by_default(spec)


def _always_on_by_default(spec: ClusterSpec) -> set[str]:
    """Among the nodes of the default partition."""
    partitions = [each for each in spec.partitions if each.default] or spec.partitions
    names = (
        expand(partitions[0].nodes) if partitions and partitions[0].nodes else spec.compute_nodes
    )
    return set(names).difference(spec.cloud_nodes)


def _power_down_again(cluster: ClusterConnection, nodes: list[str]) -> None:
    def are_off() -> None:
        states = slurm_states(cluster.controller)
        if on := [name for name in nodes if states[name].state in ("idle", "completing")]:
            command = ["scontrol", "update", f"NodeName={fold(on)}", "State=POWER_DOWN"]
            cluster.controller.ask(command, timeout=DEFAULT_TIMEOUT)
        if on or any(states[name].state.endswith(("!", "%")) for name in nodes):
            raise NotYet("the node of the first job is still on")

    wait_for("the nodes to be powered down", are_off, timeout=start_timeout())


def _first_step(spec: ClusterSpec) -> list[str]:
    # One node speaks for all, unless the site's files or their software make them differ.
    alike = {name for nodes in spec.packs.values() for name in nodes[1:] if spec.nodes_differ}
    usable = _always_on_by_default(spec)
    spared = alike if usable - alike else set()
    always_on, left_out = len(usable - spared), [*spec.cloud_nodes, *spared]
    everywhere = [f"--nodes=1-{always_on}"] if spec.nodes_differ and always_on else []
    everywhere += [f"--exclude={fold(left_out)}"] if left_out and always_on else []
    command = ["true"] if spec.pyxis.source == "none" else USER_NAMESPACE_TEST
    is_federated = spec.services.accounting and spec.services.accounting.federation
    here = [f"--clusters={spec.name_in_slurm}"] if is_federated else []
    options = [*here, *(spec.ready.options or everywhere)]
    return ["srun", f"--job-name={READY_JOB}", "--immediate=30", *options, *command]


def wait_for_nodes(cluster: ClusterConnection, progress: Progress) -> dict[str, SlurmState]:
    began = time.monotonic()
    suspects = [cluster.controller]

    def all_in_service() -> dict[str, SlurmState]:
        if time.monotonic() > began + SUSPICION_DELAY:
            suspects[0].daemons.raise_if_any_failed()
        states = slurm_states(cluster.controller)
        missing = {name: each for name, each in states.items() if not each.in_service}
        for name, each in missing.items():
            if each.state.startswith(_ADMINISTRATOR_MUST_ACT):
                raise NotReady(
                    f"{name} is {each.state}: {each.reason}",
                    cure=f"Mend that, then run in the cluster: sudo scontrol update node={name} "
                    "state=resume",
                )
        if missing:
            progress.detail(f"waiting for {fold(missing)}")
            suspects[0] = cluster.node(next(iter(missing)))
            raise NotYet(f"not in service: {fold(missing)}")
        return states

    try:
        count = len(cluster.record.nodes_in(cluster.nodes))
        return wait_for("the nodes", all_in_service, timeout=start_timeout() + count)
    except TimedOut as error:
        error.details += "\n" + _log_tail(cluster, suspects[0].name)
        raise


def _failed_step(cluster: ClusterConnection, step: str) -> SlxcError:
    if "unshare: " in step:
        return NoUserNamespaces(step)
    if "Invalid MPI type" in step:
        return NotReady(
            f"the cluster {cluster.name} is up, but its Slurm lacks the plugin of MpiDefault",
            details=step,
            cure="Choose another [slurm] version, turn [services] mpi off, or set MpiDefault "
            "under [slurm.conf] to one of `srun --mpi=list`.",
        )
    try:
        drained = [name for name, each in slurm_states(cluster.controller).items() if each.reason]
    except NotYet:
        drained = []
    involved = [cluster.controller.name, *cluster.record.compute_nodes]
    tails = [_log_tail(cluster, node) for node in (drained or involved)[:2]]
    cure = (
        "If a policy refuses the job, give srun's options in cluster.toml, as [ready] options = "
        '["--time=1"], or set enabled = false there.'
    )
    if re.search("cpuset.cpus: Numerical result|processor limit reached", "".join(tails)):
        cure = "A Slurm without hwloc cannot use more CPUs than the host has. Lower `cpus`."
    return NotReady(
        f"the cluster {cluster.name} is up, but its first job failed",
        details="\n".join([step, *tails, explanation(cluster.nodes.values(), time.time() - 60)]),
        cure=f"The cluster was kept. {cure}",
    )


def _log_tail(cluster: ClusterConnection, name: str) -> str:
    node = cluster.node(name)
    daemon = node.daemons.names[0]
    return f"{daemon} on {name}:\n{last_lines(node.daemons.log(daemon), 10)}"
