"""The callbacks that a plugin may override."""

from slxc.guest.spank.handle import Spank


class OnDemand:
    """What else starts a plugin, besides its options. Both are patterns as in the shell."""

    def __init__(
        self, *, variables: list[str] | None = None, args: list[str] | None = None
    ) -> None:
        if isinstance(variables, str) or isinstance(args, str):
            raise TypeError('OnDemand takes lists, as in variables=["NAME"]')
        self.variables = variables or []
        """Of the job's environment."""
        self.args = args or []
        """In plugstack.conf. Name those that change which options `init` adds."""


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
