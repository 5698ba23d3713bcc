"""Slurm's three ways to run something."""

from collections.abc import Mapping, Sequence

from slxc.result import Result
from slxc.slurm.allocation import Allocation
from slxc.slurm.batch import BatchJob
from slxc.slurm.login import DEFAULT_TIMEOUT, DEFAULT_USER, Login, Starter, words_of
from slxc.slurm.options import Option, long_options


class SlurmClient:
    """Further keyword arguments are the command's long options: `ntasks_per_node=2`."""

    def __init__(self, starter: Starter) -> None:
        self._starter = starter

    def srun(
        self,
        command: Sequence[str],
        *,
        user: str = DEFAULT_USER,
        env: Mapping[str, str] | None = None,
        input: str | bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
        **options: Option,
    ) -> Result:
        """Run a job of one step. A failure raises CommandError unless `check` is false."""
        srun = ["srun", *long_options(options), "--", *words_of(command)]
        return Login(self._starter, user, env or {}).run(srun, input, timeout, check)

    def salloc(
        self,
        *,
        user: str = DEFAULT_USER,
        env: Mapping[str, str] | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        **options: Option,
    ) -> Allocation:
        """Wait for an allocation, to be used in a `with` block."""
        return Allocation(Login(self._starter, user, env or {}), options, timeout)

    def sbatch(
        self,
        script: str,
        *,
        user: str = DEFAULT_USER,
        env: Mapping[str, str] | None = None,
        **options: Option,
    ) -> BatchJob:
        """Submit a script's text. It may be indented, and is for bash unless it has a #! line."""
        return BatchJob(Login(self._starter, user, env or {}), script, options)
