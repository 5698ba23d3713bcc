"""A step that has a container, from slurmstepd's start to its end."""

from __future__ import annotations

import sys

from slxc.guest.enroot.termination import RaisingOnTerm, Terminated
from slxc.guest.pyxis import entry, importer, saving, task_prolog
from slxc.guest.pyxis.config import Config
from slxc.guest.pyxis.meeting import ENTERED, IMPORTER_CALLED, Meeting
from slxc.guest.pyxis.options import Options
from slxc.guest.pyxis.processes import as_user
from slxc.guest.pyxis.request import Request
from slxc.guest.pyxis.runtimes import FAILURES, choose_runtime, failure
from slxc.guest.pyxis.setup import Setup
from slxc.guest.spank import Spank, SpankError
from slxc.guest.tracing import Phase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class ContainerStep:
    def __init__(self, spank: Spank, options: Options, config: Config) -> None:
        """In slurmstepd, before it forks the tasks."""
        self._request = Request(spank, options, config)
        self._meeting = Meeting()
        self._tasks = self._running_tasks = spank.local_task_count
        self._may_have_remains = False

    def enter(self, spank: Spank) -> None:
        """In each task, as the user. Work done here is charged to the job."""
        setup = Setup(spank, self._request, self._meeting)
        try:
            with RaisingOnTerm():
                doorway = self._meeting.once(setup.run)
            task_prolog.launch_scripts_directly(spank)
            # From here on an import would read the image's files.
            sys.path.clear()
            with Phase("enter the container"):
                entry.enter(spank, doorway, self._request.options)
            self._meeting.record(ENTERED)
        except Terminated as cancellation:
            raise SpankError(str(cancellation)) from None
        finally:
            setup.dismiss_anchor()

    def task_ended(self, spank: Spank) -> None:
        """In slurmstepd, as root. Slurm reports the last task's end only once this returns."""
        self._running_tasks -= 1
        if self._running_tasks:
            return
        request, options = self._request, self._request.options
        self._environ = request.runtime_environ(spank.environ())
        has_run = self._meeting.count(ENTERED) == self._tasks

        if (
            request.writes_save
            and has_run
            and self._attempt(spank, "save the container", self._save)
        ):
            spank.notice(f"exported container {request.name} to {options.save}")
        if self._meeting.count(IMPORTER_CALLED):
            self._attempt(
                spank,
                "release the image",
                lambda: importer.release(request.config.importer, self._environ),
            )
        if not options.name:
            spank.info(f"removing container filesystem: {request.name}")
        if not (options.name and has_run):
            is_clean = self._attempt(spank, "clean up", self._clean_up)
            self._may_have_remains = not (is_clean and has_run)

    def all_killed(self, spank: Spank) -> None:
        """Until now a child of a task, such as a hook of a cancelled start, could write on."""
        if self._may_have_remains:
            self._attempt(spank, "clean up again", self._clean_up)

    def _attempt(self, spank: Spank, phase: str, work: Callable[[], None]) -> bool:
        try:
            with Phase(phase):
                as_user(self._request.uid, self._request.gid, self._request.groups, work)
        except SpankError as error:
            spank.error(str(error))
            return False
        return True

    def _save(self) -> None:
        request = self._request
        target = saving.target_of(request.options.save, self._environ)
        try:
            choose_runtime(self._environ, request.config, request.uid).export(request.name, target)
        except FAILURES as error:
            raise failure(f"failed to export container {request.name} to {target}", error) from None

    def _clean_up(self) -> None:
        request = self._request
        runtime = choose_runtime(self._environ, request.config, request.uid)
        try:
            if not request.options.name:
                runtime.remove(request.name)
            runtime.tidy()
        except FAILURES as error:
            raise failure(f"failed to remove container {request.name}", error) from None
