"""The built-in runtime, called in this process."""

from __future__ import annotations

import os

from slxc.guest.enroot import describe, files, fstab, overlay, start
from slxc.guest.enroot.cache import Cache, cache_folder
from slxc.guest.enroot.containers import LOCK, AlreadyExists, Containers, copy_tree, processes_in
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.squashfs import ImageFile
from slxc.guest.enroot.workspace import sweep
from slxc.guest.pyxis.mounts import Mount
from slxc.guest.pyxis.processes import ANCHOR_COMMAND, close_descriptors


class BuiltinRuntime:
    def __init__(self, environ: dict[str, str]) -> None:
        self._settings = Settings(environ)
        self._containers = Containers(self._settings)
        self.held: list[int] = []

    def names(self) -> list[str]:
        return self._containers.names()

    def processes(self, name: str) -> list[int] | None:
        path = self._containers.path(name)
        return processes_in(path) if os.path.isdir(path) else None

    def origin(self, name: str) -> str:
        return files.read(f"{self._containers.path(name)}/{LOCK}")

    def create(
        self, name: str, image: str, origin: str, *, replace: bool, disposable: bool
    ) -> bool:
        def fill(root: str) -> None:
            self._fill(
                root, image, as_overlay=disposable and bool(self._settings["ROOTFS_OVERLAY"])
            )
            # The lock is the one file of a container that is ours, and no export includes it.
            if os.path.lexists(f"{root}/{LOCK}"):
                os.unlink(f"{root}/{LOCK}")
            files.write(f"{root}/{LOCK}", origin)

        self._settings.make_folders()
        try:
            self._containers.create(name, fill, replace=replace)
        except AlreadyExists:
            return False
        return True

    def start(
        self, target: str, mounts: list[Mount], variables: list[str], *, entrypoint: bool, log: int
    ) -> int:
        if anchor := os.fork():
            return anchor
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(log, 1)
            os.dup2(log, 2)
            close_descriptors()
            launch, environ = start.Launch(ANCHOR_COMMAND), self._settings.environ
            launch.mounts = [
                fstab.Mount(source, path, "tmpfs" if source == "tmpfs" else "none", options)
                for source, path, options in mounts
            ]
            launch.variables = [(name, environ[name]) for name in variables if environ.get(name)]
            launch.skips_entrypoint = not entrypoint
            self._settings.make_folders()
            start.start(self._root(target), launch, self._settings)
        except Exception as error:
            os.write(2, os.fsencode(f"[ERROR] {describe(error)}\n"))
        finally:
            os._exit(1)

    def forget_start(self) -> None:
        """It leaves no file."""

    def export(self, name: str, path: str) -> None:
        from slxc.guest.enroot.export import export

        export(self._containers.existing(name), path, self._settings, overwrite=True)

    def remove(self, name: str) -> None:
        if os.path.lexists(self._containers.path(name)):
            self._containers.remove(name)

    def tidy(self) -> None:
        """Clears away what a task that was killed while unpacking has left."""
        for folder in (self._settings["DATA_PATH"], cache_folder(self._settings)):
            sweep(folder, self._settings.environ)

    def _root(self, target: str) -> str:
        if "/" not in target:
            return self._containers.existing(target)
        with ImageFile(target) as image:
            return image.path

    def _fill(self, root: str, image: str, *, as_overlay: bool) -> None:
        settings = self._settings
        if not image.startswith("/"):
            from slxc.guest.enroot.importing import provide_tree

            tree = provide_tree(image, settings, say=lambda _: None)
        else:
            with ImageFile(image) as file:
                if not as_overlay:
                    file.unpack(root, settings)
                    return
                tree = Cache(settings).provide(
                    file.identity(), lambda path: file.unpack(path, settings)
                )
        if as_overlay:
            overlay.lay_out(tree.path, root)
            self.held.append(tree.lock)
        else:
            copy_tree(tree.path, root, settings)
            os.close(tree.lock)
