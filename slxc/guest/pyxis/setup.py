"""Finds or makes the step's container and starts its anchor. One task does this, as the user."""

from __future__ import annotations

import os
import time

from slxc.guest.enroot import environment, files, linux, namespaces
from slxc.guest.pyxis import importer, saving
from slxc.guest.pyxis.meeting import IMPORTER_CALLED, Doorway, Meeting
from slxc.guest.pyxis.request import Request
from slxc.guest.pyxis.runtimes import FAILURES, choose_runtime, failure
from slxc.guest.spank import Spank, SpankError


class Setup:
    def __init__(self, spank: Spank, request: Request, meeting: Meeting) -> None:
        self._meeting = meeting
        self._spank, self._request, self._options = spank, request, request.options
        self._environ = request.runtime_environ(spank.environ())
        self._anchor: int | None = None
        self._is_direct = False

    def run(self) -> Doorway:
        began, request = time.monotonic(), self._request
        self._runtime = choose_runtime(self._environ, request.config, request.uid)
        if self._options.save:
            saving.check_target(self._options.save, self._environ)

        processes = self._look_up()
        running = self._namespaces_to_attach_to(processes)
        if running:
            self._spank.info("reusing existing container namespaces")
            if self._options.mounts:
                self._spank.notice(
                    "ignoring --container-mounts when attaching to a running container"
                )
        else:
            self._check_mount_sources()
        target = self._create() if processes is None else self._reuse()

        # Also when attaching: the running process may have changed its environment and directory.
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

    def _look_up(self) -> list[int] | None:
        if not self._options.name:
            return None
        try:
            processes = self._runtime.processes(self._request.name)
        except FAILURES as error:
            raise failure("couldn't get list of containers", error) from None
        if processes is not None:
            self._refuse_if_asked_to_create()
        return processes

    def _refuse_if_asked_to_create(self) -> None:
        if self._options.name_flag == "create":
            raise SpankError(
                'error: "create" flag was passed to --container-name '
                "but the container already exists"
            )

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

    def _image(self) -> str:
        return self._request.uri or os.path.abspath(self._options.image)

    def _reuse(self) -> str:
        name = self._request.name
        self._spank.info("reusing existing container filesystem")
        if self._options.image and (origin := self._runtime.origin(name)) not in (
            "",
            self._image(),
        ):
            self._spank.notice(
                f"ignoring --container-image={self._options.image}: "
                f"the container {name} exists, and was made from {origin}"
            )
        return name

    def _create(self) -> str:
        """Returns what to start: the container's name or, for a direct start, a file."""
        request, typed = self._request, self._options.image
        if not typed:
            raise SpankError(
                f'error: a container with name "{request.name}" does not exist, '
                "and --container-image is not set"
            )
        if request.uri and request.is_single_task:
            self._spank.notice(f"importing docker image: {typed}")
        target = (
            self._create_with_importer()
            if request.uses_importer
            else self._create_from(self._image())
        )
        if request.uri:
            self._spank.notice(f"imported docker image: {typed}")
        return target

    def _create_with_importer(self) -> str:
        program = self._request.config.importer
        self._meeting.record(IMPORTER_CALLED)
        try:
            try:
                file = importer.get(program, self._request.uri, self._environ)
            except SpankError as error:
                raise SpankError(
                    f"{error}\nfailed to import docker image: {self._options.image} "
                    f"(importer: {program})"
                ) from None
            return self._create_from(file)
        finally:
            try:
                if not self._is_direct:
                    importer.release(program, self._environ)
            except SpankError as error:
                self._spank.error(str(error))

    def _create_from(self, image: str) -> str:
        request, is_file = self._request, image.startswith("/")
        if is_file and request.config.use_squashfuse and request.is_disposable:
            self._is_direct = True
            return image
        node = f"the image of a step on {os.uname().nodename}"
        self._spank.info(f"creating container filesystem: {request.name}")
        try:
            is_new = self._runtime.create(
                request.name,
                image,
                # An unnamed container is known by its node, since only this node's can be the
                # leftover of a crash.
                self._image() if self._options.name else node,
                replace=not self._options.name and self._runtime.origin(request.name) in ("", node),
                disposable=request.is_disposable,
            )
        except FAILURES as error:
            action = "create container filesystem for image" if is_file else "import docker image"
            raise failure(
                f"failed to {action}: {self._options.image}{self._hint()}", error
            ) from None
        if is_new:
            return request.name
        if not self._options.name:
            raise SpankError(
                f"the container {request.name} already exists. If another node of this step made "
                "it, ENROOT_DATA_PATH is shared by nodes and must not be."
            )
        self._refuse_if_asked_to_create()
        return self._reuse()

    def _hint(self) -> str:
        typed = self._options.image
        if self._request.uri and (os.path.isfile(typed) or typed.endswith((".sqsh", ".squashfs"))):
            return f"\nthat was looked up in a registry; for a file, write ./{typed}"
        return ""

    def _start(self, target: str, *, is_attaching: bool) -> int:
        request, log = self._request, files.in_memory()
        self._spank.info(f"starting container: {request.name}")
        mounts = [] if is_attaching else request.mounts
        try:
            anchor = self._runtime.start(
                target, mounts, self._options.env, entrypoint=request.runs_entrypoint, log=log
            )
        except FAILURES as error:
            raise failure("couldn't start container", error) from None
        _, status = os.waitpid(anchor, os.WUNTRACED)
        self._runtime.forget_start()
        if os.WIFSTOPPED(status):
            if request.runs_entrypoint and self._options.switches.get("entrypoint-log"):
                os.write(2, os.fsencode(files.contents(log)))
            return anchor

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
        raise failure(message, files.contents(log))
