"""Gets the step's container and starts its anchor. One task does this, as the user."""

from __future__ import annotations

import os
import time

from slxc.guest.enroot import environment, files, linux, namespaces
from slxc.guest.pyxis import saving
from slxc.guest.pyxis.filesystem import Filesystem
from slxc.guest.pyxis.meeting import Doorway, Meeting
from slxc.guest.pyxis.processes import Anchor
from slxc.guest.pyxis.request import Request
from slxc.guest.pyxis.runtimes import FAILURES, choose_runtime, failure
from slxc.guest.spank import Spank, SpankError
from slxc.guest.tracing import Phase


class Setup:
    def __init__(self, spank: Spank, request: Request, meeting: Meeting) -> None:
        self._meeting = meeting
        self._spank, self._request, self._options = spank, request, request.options
        self._anchor: int | None = None
        self._is_direct = False

    def run(self) -> Doorway:
        began, request = time.monotonic(), self._request
        self._environ = request.runtime_environ(self._spank.environ())
        self._runtime = choose_runtime(self._environ, request.config, request.uid)
        if self._options.save:
            saving.check_target(self._options.save, self._environ)

        filesystem = Filesystem(self._spank, request, self._runtime, self._environ, self._meeting)
        with Phase("look up the container"):
            processes = filesystem.look_up()
        running = self._namespaces_to_attach_to(processes)
        if running:
            self._spank.info("reusing existing container namespaces")
            if self._options.mounts:
                self._spank.notice(
                    "ignoring --container-mounts when attaching to a running container"
                )
        else:
            self._check_mount_sources()
        with Phase(f"{'create' if processes is None else 'reuse'} the container"):
            target = filesystem.create() if processes is None else filesystem.reuse()
        self._is_direct = filesystem.is_direct

        # Also when attaching: the running process may have changed its environment and directory.
        with Phase("start the container"):
            anchor = self._anchor = self._start(target, is_attaching=bool(running))
        try:
            doorway = Doorway(
                running or namespaces.open_all(anchor),
                environment.of_process(anchor),
                os.readlink(f"/proc/{anchor}/cwd"),
                self._runtime.held,
            )
        except OSError as error:
            reason = f"unable to open user namespace file: {error.strerror}"
            raise SpankError(f"{reason}\ncouldn't get container namespaces") from None
        self._spank.info(f"completed container setup in {(time.monotonic() - began) * 1000:.0f} ms")
        return doorway

    def dismiss_anchor(self) -> None:
        """Once a task is inside. A direct start's anchor stays, for its FUSE server's sake."""
        if self._anchor and not self._is_direct:
            os.kill(self._anchor, linux.SIGKILL)
            os.waitpid(self._anchor, 0)

    def _namespaces_to_attach_to(self, processes: list[int] | None) -> dict[str, int]:
        flag = self._options.name_flag
        # A batch script could not be mounted into a running container.
        if flag == "exec" or (flag == "auto" and not self._request.is_batch):
            for pid in processes or []:
                try:
                    return namespaces.open_all(pid)
                except OSError:
                    continue  # it has ended since it was listed
        if flag == "exec":
            raise SpankError(
                'error: "exec" flag was passed to --container-name but the container is not running'
            )
        return {}

    def _check_mount_sources(self) -> None:
        for source, _, _ in self._options.mounts:
            try:
                if source.startswith("/"):
                    os.stat(source)
            except (FileNotFoundError, NotADirectoryError):
                raise SpankError(
                    f"--container-mounts: source path does not exist: {source}"
                ) from None
            except OSError:
                pass  # the mount itself will say what is wrong

    def _start(self, target: str, *, is_attaching: bool) -> int:
        request = self._request
        self._spank.info(f"starting container: {request.name}")
        anchor = Anchor(
            [] if is_attaching else request.mounts,
            self._options.env,
            self._meeting.renames,
            runs_entrypoint=request.runs_entrypoint,
        )
        try:
            child = self._runtime.start(target, anchor)
        except FAILURES as error:
            raise failure("couldn't start container", error) from None
        _, status = os.waitpid(child, os.WUNTRACED)
        self._runtime.forget_start()
        if os.WIFSTOPPED(status):
            if request.runs_entrypoint and self._options.switches.get("entrypoint-log"):
                os.write(2, os.fsencode(files.contents(anchor.log)))
            return child

        code = os.waitstatus_to_exitcode(status)
        message = (
            f"container start failed with error code: {code}"
            if code > 0
            else "container exited too soon"
        )
        if request.runs_entrypoint:
            message += (
                "\nif the image has an unusual entrypoint, try using --no-container-entrypoint"
            )
        raise failure(message, files.contents(anchor.log))
