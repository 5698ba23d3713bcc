"""The built-in runtime, called in this process."""

from __future__ import annotations

import os

from slxc.guest.enroot import EnrootError, describe, descriptors, files, fstab, overlay, start
from slxc.guest.enroot.cache import Cache, cache_folder
from slxc.guest.enroot.containers import (
    LOCK,
    Containers,
    copy_tree,
    make_way_for_lock,
    processes_in,
)
from slxc.guest.enroot.settings import Settings
from slxc.guest.enroot.squashfs import ImageFile
from slxc.guest.enroot.workspace import AlreadyExists, sweep
from slxc.guest.pyxis.processes import ANCHOR_COMMAND, Anchor


class BuiltinRuntime:
    creates_atomically = True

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
        lock = f"{self._containers.path(name)}/{LOCK}"
        return "" if os.path.islink(lock) else files.read_of_image(lock)

    def create(
        self, name: str, image: str, origin: str, *, replace: bool, disposable: bool
    ) -> bool:
        def fill(root: str) -> None:
            self._fill(
                root, image, as_overlay=disposable and bool(self._settings["ROOTFS_OVERLAY"])
            )
            # The lock is the one file of a container that is ours, and no export includes it.
            make_way_for_lock(root, self._settings)
            if os.path.lexists(f"{root}/{LOCK}"):
                os.unlink(f"{root}/{LOCK}")  # it may have other names
            files.write(f"{root}/{LOCK}", origin)

        self._settings.make_folders()
        try:
            self._containers.create(name, fill, replace=replace)
        except AlreadyExists:
            return False
        return True

    def start(self, target: str, anchor: Anchor) -> int:
        if self._settings["UNSHARE_PID"]:
            raise EnrootError(
                "ENROOT_UNSHARE_PID is on, and a task cannot move into a PID namespace. "
                "Set it to n for this step."
            )
        if child := os.fork():
            return child
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(anchor.log, 1)
            os.dup2(anchor.log, 2)
            descriptors.close_all(but=[0, 1, 2, *anchor.renames.descriptors])
            launch = start.Launch(ANCHOR_COMMAND)
            launch.mounts = [
                fstab.Mount(source, path, "tmpfs" if source == "tmpfs" else "none", options)
                for source, path, options in anchor.mounts
            ]
            launch.variables = anchor.variables_from(self._settings.environ)
            launch.skips_entrypoint, launch.renames = not anchor.runs_entrypoint, anchor.renames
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
