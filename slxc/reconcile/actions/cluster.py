"""Actions on a cluster as a whole: its record, its faults, its jobs and its set-up."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from slxc import faults
from slxc.connection import NodeConnection
from slxc.connection.daemons import start_timeout
from slxc.connection.node_states import give_up_jobs, return_to_service
from slxc.errors import SlxcError, excerpt
from slxc.layout import LAYOUT
from slxc.nodes.setup import SetupScript
from slxc.parallel import in_parallel
from slxc.reconcile.actions.action import Action, Work, some_of
from slxc.reconcile.readiness import wait_for_nodes
from slxc.slurm import DEFAULT_TIMEOUT
from slxc.spec.basics import READY_JOB
from slxc.spec.hostlist import fold
from slxc.state import record
from slxc.state.faults import FaultRecord
from slxc.state.observed import Job
from slxc.waiting import NotYet, wait_for


@dataclass(frozen=True)
class SaveRecord(Action):
    record: record.Record

    def apply(self, work: Work) -> None:
        work.cluster.backend.set_annotation(
            work.cluster.name, record.ANNOTATION, self.record.text()
        )


@dataclass(frozen=True)
class UndoFaults(Action):
    """Later actions start the nodes and daemons that they had stopped."""

    faults: tuple[FaultRecord, ...]

    def steps(self) -> Iterable[str]:
        return (f"undo the fault: {each}" for each in self.faults)

    def apply(self, work: Work) -> None:
        faults.lift(work.cluster)


@dataclass(frozen=True)
class EndJobs(Action):
    """Tells Slurm of the nodes that lose their jobs. The other jobs end by the new settings."""

    nodes: tuple[str, ...]
    jobs: tuple[Job, ...] | None
    """None if they are not known."""

    @property
    def has_work(self) -> bool:
        return bool(self.nodes) or self.jobs != ()

    def losses(self) -> Iterable[str]:
        if self.jobs is None:
            yield "any job that the change touches, since Slurm cannot be asked"
        yield from _named(self.jobs or ())

    def apply(self, work: Work) -> None:
        with suppress(SlxcError):  # a later action says what is wrong with the controller
            give_up_jobs(work.cluster.answering_controller(), self.nodes)


@dataclass(frozen=True)
class WithdrawAccounts(Action):
    """slurmctld's next start has the database follow the spec. That deletes nothing in use."""

    accounts: tuple[str, ...]
    qos: tuple[str, ...]
    jobs: tuple[Job, ...]

    def losses(self) -> Iterable[str]:
        for kind, names in [("account", self.accounts), ("QOS", self.qos)]:
            yield from (f"the {kind} {name}, with its settings and usage" for name in names)
        yield from _named(self.jobs)

    def apply(self, work: Work) -> None:
        controller, ids = work.cluster.controller, [each.id for each in self.jobs]

        def have_ended() -> None:
            ends = ["sacct", "-nX", "--format=end", f"--jobs={','.join(ids)}"]
            if "Unknown" in controller.ask(ends, timeout=DEFAULT_TIMEOUT).check().stdout:
                raise NotYet("the database has not heard of their end")

        if ids:
            controller.ask(["scancel", "--quiet", *ids], timeout=DEFAULT_TIMEOUT)
            wait_for("the jobs of withdrawn accounts", have_ended, timeout=start_timeout())


@dataclass(frozen=True)
class CancelReadyJob(Action):
    """A controller that was killed just after an `up` has not saved that this job ended."""

    def apply(self, work: Work) -> None:
        work.cluster.controller.ask(["scancel", f"--name={READY_JOB}"], timeout=DEFAULT_TIMEOUT)


@dataclass(frozen=True)
class ReturnToService(Action):
    nodes: tuple[str, ...]

    def apply(self, work: Work) -> None:
        work.cluster.controller.daemons.wait_until_answering(["slurmctld"])
        return_to_service(work.cluster.controller, list(map(work.cluster.node, self.nodes)))


@dataclass(frozen=True)
class RunScript(Action):
    script: SetupScript
    nodes: tuple[str, ...]

    @property
    def has_work(self) -> bool:
        return bool(self.nodes)

    def steps(self) -> Iterable[str]:
        yield f"run {self.script.name} on {fold(self.nodes)}"

    def apply(self, work: Work) -> None:
        wait_for_nodes(work.cluster, work.progress)  # since a script may use Slurm
        work.progress.step(f"Running {self.script.name}")
        in_parallel(self._run, [work.cluster.nodes[name] for name in self.nodes])

    def _run(self, node: NodeConnection) -> None:
        script = self.script
        path = f"{LAYOUT.configuration}/{script.fingerprint}/{script.name}"
        node.call("node.place_script", path=path, text=script.text.decode(errors="surrogateescape"))
        done = node.run([path], user=script.user, timeout=None, check=False)
        if not done.ok:
            raise SlxcError(
                f"{script.name} failed on {node.name} with status {done.returncode}",
                details=excerpt(done.stdout + done.stderr),
                cure="Mend the script. `slxc up --keep` keeps the cluster for a look.",
            )
        node.call("node.set_fingerprint", name=script.fingerprint, text="done")


def _named(jobs: tuple[Job, ...]) -> list[str]:
    return [some_of([f"job {each.id} of {each.user}" for each in jobs])] if jobs else []
