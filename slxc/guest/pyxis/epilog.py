"""Under container_scope=job, a job's containers end with it."""

import os

from slxc.guest.enroot import describe, programs
from slxc.guest.pyxis.config import Config
from slxc.guest.pyxis.processes import as_user
from slxc.guest.pyxis.runtime_path import take_path_variables
from slxc.guest.pyxis.runtimes import FAILURES, choose_runtime
from slxc.guest.spank import Spank, SpankError


def remove_containers_of_job(spank: Spank, config: Config) -> None:
    """A failure drains the node, which only a leftover of a container step deserves."""
    uid, job_id = spank.uid, spank.job_id
    of_steps = take_path_variables(config.runtime_path, job_id)
    own = {"PATH": programs.DEFAULT_PATH} | spank.environ()
    own.pop("HOME", None)

    def remove_all() -> None:
        for path_variables in of_steps or [{}]:
            _remove(f"pyxis_{job_id}_", own | path_variables, config)

    try:
        as_user(uid, spank.gid, [], remove_all)
    except SpankError as error:
        if of_steps:
            summary = f"epilog: couldn't cleanup pyxis containers for job {job_id}"
            raise SpankError(f"{error}\n{summary}") from None


def _remove(prefix: str, environ: dict[str, str], config: Config) -> None:
    try:
        runtime = choose_runtime(environ, config, os.getuid())
        names = [name for name in runtime.names() if name.startswith(prefix)]
    except (SpankError, *FAILURES):
        return  # with these paths the runtime does not work, so it made no container either
    problems = []
    for name in names:
        try:
            runtime.remove(name)
        except FAILURES as error:
            problems += [describe(error), f"epilog: container {name} was not removed"]
    if problems:
        raise SpankError("\n".join(problems))
    try:
        runtime.tidy()
    except FAILURES:
        pass  # scratch files are no reason to drain a node
