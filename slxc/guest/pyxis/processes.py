"""pyxis's child processes."""

from __future__ import annotations

import os

from slxc.guest.enroot import descriptors, files, programs
from slxc.guest.spank import SpankError
from slxc.guest.spank.failures import describe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from slxc.guest.enroot.renames import Renames
    from slxc.guest.pyxis.mounts import Mount

ANCHOR_COMMAND = ["sh", "-c", "kill -STOP $$ ; exit 0"]
"""The anchor stops inside the new container, so that tasks can take its namespaces."""


class Anchor:
    """How a step wants its anchor started."""

    def __init__(
        self, mounts: list[Mount], variables: list[str], renames: Renames, *, runs_entrypoint: bool
    ) -> None:
        self.mounts, self.runs_entrypoint = mounts, runs_entrypoint
        self._variables = variables
        self.renames = renames
        """If the container needs it, this is served by the time that the anchor stops."""
        self.log = files.in_memory()
        """For its output."""

    def variables_from(self, environ: dict[str, str]) -> list[tuple[str, str]]:
        """Those that the container takes from the job, if they have a value."""
        return [(name, environ[name]) for name in self._variables if environ.get(name)]


def run_logged(command: list[str], environ: dict[str, str]) -> tuple[int, str]:
    """A program's status, and its output and errors as one text."""
    log = files.in_memory()
    with open(os.devnull, "rb") as nothing, open(log, "rb"):
        status = programs.wait(
            programs.spawn(command, environ, {0: nothing.fileno(), 1: log, 2: log})
        )
        return status, files.contents(log)


def as_user(uid: int, gid: int, groups: list[int], work: Callable[[], None]) -> None:
    """Do `work` in a child that has given up root for good. Its failure is raised here."""
    report = files.in_memory()
    if (child := os.fork()) == 0:
        status = 1
        try:
            descriptors.close_all(but=[0, 1, 2, report])
            _become(uid, gid, groups)
            work()
            status = 0
        except BaseException as error:
            os.write(report, os.fsencode(describe(error)))
        finally:
            os._exit(status)
    status, message = programs.wait(child), files.contents(report)
    os.close(report)
    if status != 0:
        raise SpankError(message or f"child {child} terminated with signal {-status}")


def _become(uid: int, gid: int, groups: list[int]) -> None:
    try:
        files.write("/proc/self/oom_score_adj", "0")  # slurmstepd's immunity is not the user's
    except OSError:
        pass
    os.setgroups(groups)
    os.setresgid(gid, gid, gid)
    os.setresuid(uid, uid, uid)
