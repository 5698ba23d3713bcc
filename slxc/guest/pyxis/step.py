"""A step that has a container, from slurmstepd's start to its end."""

from __future__ import annotations

import os
import sys

from slxc.guest.enroot.termination import RaisingOnTerm, Terminated
from slxc.guest.pyxis import entry, importer, saving, task_prolog
from slxc.guest.pyxis.meeting import CREATED, ENTERED, IMPORTER_CALLED, Meeting
from slxc.guest.pyxis.processes import as_user
from slxc.guest.pyxis.request import Request
from slxc.guest.pyxis.runtimes import FAILURES, choose_runtime, failure
from slxc.guest.pyxis.setup import Setup
from slxc.guest.spank import Spank, SpankError
from slxc.guest.tracing import Phase

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from slxc.guest.pyxis.runtimes.protocol import Runtime


class ContainerStep:
    def __init__(self, spank: Spank, request: Request) -> None:
        """In slurmstepd, before it forks the tasks."""
        self._request = request
        self._meeting = Meeting()
        self._tasks = self._running_tasks = spank.local_task_count
        self._may_have_remains = self._holds_unsaved_work = False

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
                self._meeting.renames.join()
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
        self._meeting.renames.close()
        request, options = self._request, self._request.options
        self._environ = request.runtime_environ(spank.environ())
        names = zip(request.unnamed_names, CREATED, strict=True)
        self._created = [name for name, event in names if self._meeting.count(event)]
        has_run = self._meeting.count(ENTERED) == self._tasks

        if options.save and request.is_first_node and has_run:
            if self._attempt(spank, "save the container", self._save):
                spank.notice(f"exported container {request.name} to {options.save}")
            else:
                self._keep_unsaved(spank)
        if self._meeting.count(IMPORTER_CALLED):
            self._attempt(
                spank,
                "release the image",
                lambda: importer.release(request.config.importer, self._environ),
            )
        if not (options.name or self._holds_unsaved_work):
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
            runtime = self._runtime()
            runtime.export(self._own_name(runtime), target)
        except FAILURES as error:
            raise failure(f"failed to export container {request.name} to {target}", error) from None

    def _keep_unsaved(self, spank: Spank) -> None:
        self._holds_unsaved_work, name = True, saving.lasting_name(self._request)

        def keep() -> None:
            is_named = bool(self._request.options.name)
            saving.keep(self._own_name(self._runtime()), name, self._environ, is_in_use=is_named)

        name = name if self._attempt(spank, "keep the container", keep) else self._request.name
        spank.error(
            f"the container is kept on {os.uname().nodename} as {name}. "
            f"Save it there with `enroot export --output FILE {name}`"
        )

    def _clean_up(self) -> None:
        runtime = self._runtime()
        try:
            if not (self._request.options.name or self._holds_unsaved_work):
                for name in self._unnamed(runtime):
                    runtime.remove(name)
            runtime.tidy()
        except FAILURES as error:
            raise failure(f"failed to remove container {self._request.name}", error) from None

    def _runtime(self) -> Runtime:
        return choose_runtime(self._environ, self._request.config, self._request.uid)

    def _own_name(self, runtime: Runtime) -> str:
        unnamed = [] if self._request.options.name else self._unnamed(runtime)
        return unnamed[0] if unnamed else self._request.name

    def _unnamed(self, runtime: Runtime) -> list[str]:
        """Only what this step has made. A stray hook may bring it back without its origin."""
        request = self._request
        return [
            name
            for name in request.unnamed_names
            if name in self._created or runtime.origin(name) == request.unnamed_origin
        ]
