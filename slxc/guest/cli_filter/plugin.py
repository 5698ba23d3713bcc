"""What a cli_filter plugin can do."""

from slxc.guest.cli_filter.options import Options


class Plugin:
    """It runs in srun, sbatch and salloc, as the user. To end the command, raise Refusal."""

    def setup_defaults(self, options: Options) -> None:
        """Before the command reads its options. It may do that twice, and for each component."""

    def pre_submit(self, options: Options, offset: int) -> None:
        """After that. `offset` counts the components of a heterogeneous job."""

    def post_submit(self, offset: int, job_id: int, step_id: int | None) -> None:
        """Once the job exists, when it is too late to refuse it."""
