"""Slurm's three ways to run something."""

import os
import re
from collections.abc import Mapping, Sequence

from slxc.errors import SlxcError
from slxc.result import Result
from slxc.slurm.allocation import Allocation
from slxc.slurm.batch import BatchJob, find, submit
from slxc.slurm.login import DEFAULT_TIMEOUT, DEFAULT_USER, Access, Login, words_of
from slxc.slurm.options import Option, long_options


class SlurmClient:
    """Further keyword arguments are the command's long options: `ntasks_per_node=2`."""

    def __init__(self, access: Access) -> None:
        self._access = access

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
        return Login(self._access, user, env or {}).run(srun, input, timeout, check)

    def salloc(
        self,
        *,
        user: str = DEFAULT_USER,
        env: Mapping[str, str] | None = None,
        timeout: float | None = DEFAULT_TIMEOUT,
        **options: Option,
    ) -> Allocation:
        """Wait for an allocation, to be used in a `with` block."""
        return Allocation(Login(self._access, user, env or {}), options, timeout)

    def sbatch(
        self,
        script: str | os.PathLike[str],
        *,
        user: str = DEFAULT_USER,
        env: Mapping[str, str] | None = None,
        **options: Option,
    ) -> BatchJob:
        """Submit a script's text, or a path of the local machine.

        Text may be indented, and is for bash unless it has a #! line.
        """
        return submit(Login(self._access, user, env or {}), script, options)

    def job(self, id: int | str) -> BatchJob:
        """Any job that Slurm still knows, whoever submitted it. "7_2" is one task of an array."""
        # What `sbatch --parsable` prints may name the cluster too.
        if not (found := re.fullmatch(r"\s*(\d+(?:_\d+)?)(?:;\S+)?\s*", str(id))):
            raise SlxcError(f"{id!r} is not the id of a job", cure='Write one such as 7 or "7_2".')
        return find(self._access, found[1])
