"""The callbacks that a plugin may override."""

from slxc.guest.spank.handle import Spank


class Unchecked:
    """Options that srun may pass on without starting Python, since it would only accept them.

    Each is a regular expression of POSIX for the whole of NAME=VALUE, and serves one option.
    """

    def __init__(self, *, one_of: list[str], others: list[str] | None = None) -> None:
        _refuse_texts("Unchecked", one_of=one_of, others=others)
        self.one_of = one_of
        """At least one option has to match one of these."""
        self.others = others or []


class OnDemand:
    """When a plugin starts. Its options start it, and so does a match of these shell patterns."""

    def __init__(
        self,
        *,
        variables: list[str] | None = None,
        args: list[str] | None = None,
        preload: list[str] | None = None,
        unchecked: Unchecked | None = None,
    ) -> None:
        _refuse_texts("OnDemand", variables=variables, args=args, preload=preload)
        self.variables = variables or []
        """Of the job's environment."""
        self.args = args or []
        """In plugstack.conf. Name those that change which options `init` adds."""
        self.preload = preload or []
        """Modules that slurmstepd imports while Slurm sets up the step. Callbacks wait for that."""
        self.unchecked = unchecked or Unchecked(one_of=[])


def _refuse_texts(owner: str, **lists: list[str] | None) -> None:
    for name, value in lists.items():
        if isinstance(value, str):
            raise TypeError(f"{owner} takes lists, as in {name}=[{value!r}]")


class Plugin:
    """Each Slurm process that loads the plugin makes one instance, with no arguments.

    An exception before the tasks start fails the step, and leaves the node in service. Only a
    SpankError that the plugin raises in slurmd or in a job script acts as an error does in C.
    """

    on_demand: OnDemand | None = None
    """If set, commands and slurmstepd start Python only for a job that asks for this plugin."""

    def init(self, spank: Spank) -> None:
        """In srun, sbatch, salloc, slurmd and slurmstepd. The place to add options."""

    def init_post_opt(self, spank: Spank) -> None:
        """In the same processes but slurmd, once the options have been delivered."""

    def local_user_init(self, spank: Spank) -> None:
        """In srun, once the job has an id and before its tasks are launched."""

    def user_init(self, spank: Spank) -> None:
        """In slurmstepd, once, with the user's effective ids, before the tasks are forked."""

    def task_init_privileged(self, spank: Spank) -> None:
        """In each task's process, as root."""

    def task_init(self, spank: Spank) -> None:
        """In each task's process, as the user, just before the command is executed."""

    def task_post_fork(self, spank: Spank) -> None:
        """In slurmstepd, as root, after each task is forked."""

    def task_exit(self, spank: Spank) -> None:
        """In slurmstepd, as root, after each task has ended."""

    def exit(self, spank: Spank) -> None:
        """In srun, sbatch, salloc and slurmstepd, at their end."""

    def slurmd_exit(self, spank: Spank) -> None:
        """In slurmd, at its end."""

    def job_prolog(self, spank: Spank) -> None:
        """As root, in a process of its own, with the job's prolog. SpankError drains the node."""

    def job_epilog(self, spank: Spank) -> None:
        """As root, in a process of its own, with the job's epilog. SpankError drains the node."""
