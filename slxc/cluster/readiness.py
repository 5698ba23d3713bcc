"""Ready means that every node is in service and a step has run as an ordinary user."""

import shlex
import time
from dataclasses import dataclass

from slxc import paths
from slxc.cluster.cluster import Cluster
from slxc.cluster.daemons import NODE_STATES_COMMAND
from slxc.errors import SlxcError, last_lines
from slxc.spec import ClusterSpec
from slxc.spec.hostlist import fold
from slxc.waiting import NotYet, TimedOut, wait_for

_IN_SERVICE = ("idle", "mixed", "allocated", "completing", "reserved", "maint", "planned")
_ADMINISTRATOR_MUST_ACT = ("drain", "inval", "fail")
# A healthy start is over by then, and is not slowed by looking for failures.
_SUSPICION_DELAY = 1.5
# Making a namespace is not enough: AppArmor allows that and then refuses the mapping.
_USER_NAMESPACE_STEP = ["unshare", "--user", "--map-root-user", "--mount", "true"]
_APPARMOR_SWITCH = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"


class NotReady(SlxcError):
    """The daemons run, and what is in the way can be mended in the running cluster."""


@dataclass(frozen=True)
class SlurmState:
    state: str
    reason: str

    @property
    def in_service(self) -> bool:
        return self.state.startswith(_IN_SERVICE) and "*" not in self.state


def slurm_states(cluster: Cluster) -> dict[str, SlurmState]:
    """Raises NotYet while the controller does not answer."""
    answer = cluster.controller.run(NODE_STATES_COMMAND, user="root", check=False)
    if not answer.ok:
        raise NotYet(answer.stderr)
    rows = (line.split("|", 2) for line in answer.stdout.splitlines())
    return {name: SlurmState(state, "" if why == "none" else why) for name, state, why in rows}


def wait_until_ready(cluster: Cluster, spec: ClusterSpec) -> None:
    cluster.controller._wait_until_answering("registry")
    states = _wait_for_nodes(cluster)
    # Where the user's own jobs fill the cluster, they are the proof.
    is_full = bool(states) and not any(each.state == "idle" for each in states.values())
    if spec.ready.enabled and not is_full:
        command = ["true"] if spec.pyxis.source == "none" else _USER_NAMESPACE_STEP
        srun = ["srun", "--job-name=slxc-ready", "--immediate=30", *spec.ready.options, *command]
        try:
            cluster.controller.run(srun)
        except SlxcError as error:
            raise _failed_step(cluster, error.details or error.brief) from None


def _wait_for_nodes(cluster: Cluster) -> dict[str, SlurmState]:
    began = time.monotonic()
    suspects = [cluster.controller]

    def all_in_service() -> dict[str, SlurmState]:
        if time.monotonic() > began + _SUSPICION_DELAY:
            suspects[0]._raise_if_a_daemon_failed()
        states = slurm_states(cluster)
        missing = {name: each for name, each in states.items() if not each.in_service}
        for name, each in missing.items():
            if each.state.startswith(_ADMINISTRATOR_MUST_ACT):
                raise NotReady(
                    f"{name} is {each.state}: {each.reason}",
                    cure=f"Mend that, then run in the cluster: sudo scontrol update node={name} "
                    "state=resume",
                )
        if missing:
            suspects[0] = cluster.node(next(iter(missing)))
            raise NotYet(f"not in service: {fold(missing)}")
        return states

    try:
        return wait_for("the nodes", all_in_service, timeout=60 + len(cluster.nodes))
    except TimedOut as error:
        error.details += "\n" + _log_tail(cluster, suspects[0].name)
        raise


def _failed_step(cluster: Cluster, step: str) -> SlxcError:
    if "unshare: " in step:
        return SlxcError(
            "nodes cannot make user namespaces, so no container would start",
            details=step,
            cure=_user_namespace_cure(cluster),
        )
    try:
        drained = [name for name, each in slurm_states(cluster).items() if each.reason]
    except NotYet:
        drained = []
    tails = [
        _log_tail(cluster, node) for node in (drained or [each.name for each in cluster.nodes])[:2]
    ]
    return NotReady(
        f"the cluster {cluster.name} is up, but its first job failed",
        details="\n".join([step, *tails]),
        cure="The cluster was kept. If a policy refuses the job, give srun's options in "
        'cluster.toml, as [ready] options = ["--time=1"], or set enabled = false there.',
    )


def _user_namespace_cure(cluster: Cluster) -> str:
    if cluster.controller.run(["cat", _APPARMOR_SWITCH], check=False).stdout.strip() == "1":
        return apparmor_cure()
    return (
        "On the engine's host, user.max_user_namespaces must be above 0, and "
        "kernel.unprivileged_userns_clone must be 1 where it exists. Check them with sysctl."
    )


def apparmor_cure() -> str:
    profile = shlex.quote(str(paths.IMAGES / "slxc-node.apparmor"))
    return (
        "AppArmor restricts them on this host. Install slxc's profile, then run `slxc up` again:\n"
        f"  sudo install -m 644 {profile} /etc/apparmor.d/slxc-node\n"
        "  sudo apparmor_parser -r /etc/apparmor.d/slxc-node"
    )


def _log_tail(cluster: Cluster, name: str) -> str:
    node = cluster.node(name)
    return f"{node.daemons[0]} on {name}:\n{last_lines(node.log(node.daemons[0]), 10)}"
