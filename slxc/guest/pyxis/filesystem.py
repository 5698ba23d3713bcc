"""Finds, reuses or creates the files of a step's container."""

from __future__ import annotations

import os

from slxc.guest.pyxis import importer
from slxc.guest.pyxis.meeting import CREATED, IMPORTER_CALLED, Meeting
from slxc.guest.pyxis.request import Request
from slxc.guest.pyxis.runtimes import FAILURES, failure
from slxc.guest.spank import Spank, SpankError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from slxc.guest.pyxis.runtimes.protocol import Runtime


class Filesystem:
    def __init__(
        self,
        spank: Spank,
        request: Request,
        runtime: Runtime,
        environ: dict[str, str],
        meeting: Meeting,
    ) -> None:
        self._spank, self._request, self._options = spank, request, request.options
        self._runtime, self._environ, self._meeting = runtime, environ, meeting
        self.is_direct = False
        """Whether the container runs straight from its image file."""

    def look_up(self) -> list[int] | None:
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

    def _image(self) -> str:
        return self._request.uri or os.path.abspath(self._options.image)

    def reuse(self) -> str:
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

    def create(self) -> str:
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
                if not self.is_direct:
                    importer.release(program, self._environ)
            except SpankError as error:
                self._spank.error(str(error))

    def _create_from(self, image: str) -> str:
        request, is_file = self._request, image.startswith("/")
        if is_file and request.config.use_squashfuse and request.is_disposable:
            self.is_direct = True
            return image
        self._spank.info(f"creating container filesystem: {request.name}")
        try:
            if not self._options.name:
                return self._create_unnamed(image)
            is_new = self._runtime.create(
                request.name, image, self._image(), replace=False, disposable=False
            )
        except FAILURES as error:
            action = "create container filesystem for image" if is_file else "import docker image"
            raise failure(
                f"failed to {action}: {self._options.image}{self._hint()}", error
            ) from None
        if is_new:
            return request.name
        self._refuse_if_asked_to_create()
        return self.reuse()

    def _create_unnamed(self, image: str) -> str:
        request, runtime = self._request, self._runtime
        may_race = request.is_first_node or runtime.creates_atomically
        origin, present = request.unnamed_origin, runtime.names()
        for name in request.unnamed_names[0 if may_race else 1 :]:
            is_leftover = name in present and runtime.origin(name) in ("", origin)
            if runtime.create(
                name, image, origin, replace=is_leftover, disposable=request.is_disposable
            ):
                self._meeting.record(CREATED[request.unnamed_names.index(name)])
                return name
        raise SpankError(f"the container {name} already exists. Remove it with `enroot remove`.")

    def _hint(self) -> str:
        typed = self._options.image
        if self._request.uri and (os.path.isfile(typed) or typed.endswith((".sqsh", ".squashfs"))):
            return f"\nthat was looked up in a registry; for a file, write ./{typed}"
        return ""
