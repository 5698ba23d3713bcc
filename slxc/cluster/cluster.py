"""A running cluster."""

import os
import time
from pathlib import Path
from typing import TYPE_CHECKING, Self

from slxc.cluster import access, calls, power, registry
from slxc.cluster.calls import Call
from slxc.cluster.faults import Faults
from slxc.cluster.host_environment import host_environment
from slxc.cluster.job_access import JobAccess
from slxc.cluster.node import Node
from slxc.connection import ClusterConnection, connect_to
from slxc.connection.accounting import require_accounting, wait_for_accounting
from slxc.connection.crashes import Crash, crashes_on
from slxc.connection.lock import changing
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.services import Role
from slxc.services.mail import MAILBOXES, Mail, mail_in
from slxc.slurm import DEFAULT_USER, JobInfo, JobRecord, SlurmClient, history, queries
from slxc.waiting import NotYet, wait_for

if TYPE_CHECKING:
    from slxc.snapshots.store import Snapshot


class Cluster(SlurmClient):
    """Made by `up` or `attach`. Leaving its `with` block removes it, if that call created it."""

    def __init__(self, connection: ClusterConnection, *, is_new: bool = False) -> None:
        self._connection, self._is_new = connection, is_new
        names = [*connection.nodes, *connection.packed]
        self._nodes = {name: Node(connection, name) for name in names}
        self.name = connection.name
        self.faults = Faults(connection)
        super().__init__(JobAccess(connection))

    def __repr__(self) -> str:
        return f"<Cluster {self.name}>"

    @property
    def controller(self) -> Node:
        """`ctl`, also while a backup is in control."""
        return self._nodes[self._connection.controller.name]

    @property
    def login(self) -> Node:
        """The node on which users work. That is `ctl`, unless the cluster has `login = true`."""
        return self._nodes[self._connection.login.name]

    @property
    def nodes(self) -> list[Node]:
        """The controller first, and the compute nodes last."""
        connection = self._connection
        return [self._nodes[name] for name in connection.record.nodes_in(connection.nodes)]

    def node(self, name: str) -> Node:
        return self._nodes[self._connection.node(name).name]

    def add_image(self, source: str | os.PathLike[str], name: str | None = None) -> str:
        """Put an image into the cluster's registry, and return its value for --container-image.

        `source` is a squashfs, a tar, an OCI archive, or an image in the host's Docker engine.
        `name` is REPOSITORY[:TAG], and by default follows from the source's.
        """
        return registry.add_image(
            self._connection.node_with(Role.REGISTRY), os.fspath(source), name
        )

    def jobs(self) -> list[JobInfo]:
        """Everybody's, with those that ended lately."""
        return queries.jobs(self._connection.login.ask)

    def history(self) -> list[JobRecord]:
        """Accounting's record of each run of a job, with the oldest first."""
        require_accounting(self._connection)
        wait_for_accounting(self._connection)
        return history.records(self._access.ask)

    @property
    def calls(self) -> list[Call]:
        """The Slurm commands that were run since the test began, or since `mark_logs`."""
        return calls.calls_of(self._connection, self._connection.marked)

    @property
    def crashes(self) -> list[Crash]:
        """Those of Slurm's programs, and sanitizers' findings. They start where `calls` do."""
        return crashes_on(self._connection.nodes.values(), self._connection.marked)

    def mail(
        self, user: str | None = None, *, at_least: int = 0, timeout: float = 30
    ) -> list[Mail]:
        """What is in a user's mailbox, or in everybody's, with the oldest first.

        Slurm mails a moment after a job has changed, so this waits for `at_least` messages.
        """
        cluster, record = self._connection, self._connection.present_record()
        has_own = cluster.login is not cluster.controller
        server = cluster.login if has_own else cluster.answering_controller()
        users = list(dict.fromkeys(["root", *record.numbers.users]))
        if not record.has_service("mail"):
            raise SlxcError(f"{self.name} has no mail", cure="Add mail = true under [services].")
        if user not in (None, *users):
            raise SlxcError(f"{self.name} has no user {user!r}", cure=suggest(str(user), users))
        paths = {f"{MAILBOXES}/{each}": each for each in users if user in (None, each)}

        def read() -> list[Mail]:
            boxes = server.read_all(list(paths)).items()
            found = [each for path, text in boxes for each in mail_in(paths[path], text)]
            if len(found) < at_least:
                raise NotYet(f"there are {found}")
            return sorted(found, key=lambda each: each.date)

        return wait_for(f"{at_least} messages", read, timeout=timeout)

    def host_environment(self) -> dict[str, str]:
        """The variables that make srun, sbatch and the rest on this host act on the cluster."""
        return host_environment(self._connection)

    @property
    def ssh_config(self) -> Path:
        """A file for `ssh -F`, in which the login node has the cluster's name."""
        user = self._connection.record.host_user or DEFAULT_USER
        return access.ssh_config(self._connection.login, user)

    def reload(self) -> None:
        """Install the plugins, files and Slurm that changed. It raises if Slurm refuses them."""
        from slxc.cluster.reloading import reload_cluster  # slow to import

        reload_cluster(self._connection, Progress())

    def snapshot(
        self,
        label: str | None = None,
        *,
        file: str | os.PathLike[str] | None = None,
        with_images: bool = False,
        yes: bool = False,
    ) -> "Snapshot":
        """Save all that it holds, under a label or in a file. To replace either needs `yes`."""
        from slxc.snapshots.saving import save  # slow to import

        output = None if file is None else Path(file)
        return save(
            self._connection, label, output, Progress(), with_images=with_images, overwrites=yes
        )

    def restore(
        self, source: "str | os.PathLike[str] | Snapshot | None" = None, *, yes: bool = False
    ) -> None:
        """Replace the cluster with a snapshot, a label's or a file's. The default is its latest.

        A file that asks for a mount, a device or a capability needs `yes`.
        """
        from slxc.cluster import restoring  # slow to import
        from slxc.snapshots import store

        def consent(question: restoring.Question) -> None:
            if question.access and not yes:
                raise question.refusal("Pass yes=True to go ahead.")

        found = store.latest_of(self.name) if source is None else store.find(source)
        restored = restoring.restore(found, self.name, consent, Progress())
        Cluster.__init__(self, restored, is_new=self._is_new)  # it may have other nodes now

    def mark_logs(self) -> None:
        """Make `calls`, `crashes` and each `recent_log` start here, as the fixture does."""
        self._connection.marked = time.time()
        in_parallel(lambda node: node.daemons.mark_logs(), self._connection.nodes.values())

    def stop(self) -> None:
        """Shut all nodes down. Files, containers, the queue and accounting are kept."""
        power.stop(self._connection, Progress())

    def start(self) -> None:
        """Start what is stopped, and requeue the batch jobs that ran there."""
        power.start(self._connection, Progress())

    def down(self) -> None:
        """Remove everything that the cluster owns, its homes and shared files included."""
        with changing(self.name, Progress()):
            power.remove(self._connection.backend, self.name, Progress())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new:
            self.down()


def attach(name: str | None = None) -> Cluster:
    """An existing cluster. The name defaults as on the command line."""
    return Cluster(connect_to(name))


def connection_of(cluster: Cluster) -> ClusterConnection:
    """For slxc's own packages."""
    return cluster._connection
