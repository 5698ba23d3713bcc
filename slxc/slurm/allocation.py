"""A real salloc, held open while steps run in it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Self

from slxc.result import Result
from slxc.slurm.job import Job
from slxc.slurm.login import DEFAULT_TIMEOUT, Login, words_of
from slxc.slurm.options import Option, long_options
from slxc.slurm.values import names_in

# Reports the environment that salloc gives a shell, then waits for the end of its input. So the
# allocation also ends when this process dies.
_HOLD = ["bash", "-c", r"env -0 -u _ -u SHLVL; printf '\0'; exec cat"]


class Allocation(Job):
    """Leaving its `with` block releases it and waits for the epilogs."""

    def __init__(self, login: Login, options: Mapping[str, Option], timeout: float | None) -> None:
        self._salloc = login.start(["salloc", *long_options(options), *_HOLD])
        reported = self._salloc.read_until(b"\0\0", timeout).decode(errors="replace")
        env = dict(variable.split("=", 1) for variable in reported.split("\0"))
        super().__init__(login, int(env["SLURM_JOB_ID"]))
        self._inside = replace(login, env=env)
        self._is_held = True

    @property
    def nodes(self) -> list[str]:
        return list(names_in(self._inside.env["SLURM_JOB_NODELIST"]))

    def srun(
        self,
        command: Sequence[str],
        *,
        env: Mapping[str, str] | None = None,
        input: str | bytes = b"",
        timeout: float | None = DEFAULT_TIMEOUT,
        check: bool = True,
        **options: Option,
    ) -> Result:
        """Run a step, as typed in salloc's shell."""
        login = replace(self._inside, env={**self._inside.env, **(env or {})})
        srun = ["srun", *long_options(options), "--", *words_of(command)]
        return login.run(srun, input, timeout, check)

    def release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._salloc.finish(b"", DEFAULT_TIMEOUT)
            self._wait_until_over(DEFAULT_TIMEOUT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
