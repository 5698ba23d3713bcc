"""Applies an image's layers to one tree, with no privileges and no overlay."""

from __future__ import annotations

import os
import shutil
import stat
import tarfile
from typing import IO

from slxc.guest.enroot import EnrootError, files, programs

_DECOMPRESSORS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_WHITEOUT, _OPAQUE = ".wh.", ".wh..wh..opq"
_CHUNK = 1 << 20


def apply_layer(path: str, root: str, environ: dict[str, str]) -> None:
    """The content says how a layer is compressed; media types are often wrong."""
    with open(path, "rb") as file:
        start = os.pread(file.fileno(), 4, 0)
        program = next(
            (name for magic, name in _DECOMPRESSORS.items() if start.startswith(magic)), ""
        )
        if not program:
            Layer(root).apply(file)
            return
        # In a process of its own, so that it works while we write.
        reader, writer = os.pipe()
        decompressor = programs.spawn([program, "-dc"], environ, {0: file.fileno(), 1: writer})
    os.close(writer)
    try:
        with open(reader, "rb") as stream:
            Layer(root).apply(stream)
            while stream.read(_CHUNK):
                pass  # padding
    finally:
        status = programs.wait(decompressor)
    if status != 0:
        raise EnrootError(f"{program} could not read the layer {os.path.basename(path)}")


class Layer:
    def __init__(self, root: str) -> None:
        self._root = root
        self._own = {root}
        """What this layer has written. Its whiteouts hide only what lower layers put there."""
        self._folders: dict[str, str] = {}
        self._folder_times: dict[str, float] = {}

    def apply(self, stream: IO[bytes]) -> None:
        try:
            with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as tar:
                while member := tar.next():
                    self._add(member, tar)
                    tar.members.clear()  # type: ignore[attr-defined]
        except tarfile.TarError as error:
            if str(error) != "empty file":
                raise EnrootError(f"Invalid layer: {error}") from None
        for folder, time in self._folder_times.items():
            if os.path.realpath(folder) == folder and os.path.isdir(folder):
                os.utime(folder, (time, time))

    def _add(self, member: tarfile.TarInfo, tar: tarfile.TarFile) -> None:
        parts = _parts(member.name)
        if not parts or (parts[0] == "dev" and len(parts) > 1) or member.ischr() or member.isblk():
            return
        folder, name = self._folder(parts[:-1]), parts[-1]
        if name == _OPAQUE:
            for child in os.listdir(folder):
                self._hide(f"{folder}/{child}")
        elif name.startswith(_WHITEOUT):
            hidden = name.removeprefix(_WHITEOUT)
            if hidden in ("", ".", "..") or hidden.startswith(_WHITEOUT):
                raise EnrootError(f"Invalid layer: unsupported whiteout {member.name}")
            self._hide(f"{folder}/{hidden}")
        else:
            self._write(member, tar, f"{folder}/{name}")

    def _write(self, member: tarfile.TarInfo, tar: tarfile.TarFile, path: str) -> None:
        self._own.add(path)
        if member.islnk():
            *parents, name = _parts(member.linkname) or ["."]
            if (original := f"{self._folder(parents)}/{name}") != path:
                self._delete(path)
                os.link(original, path, follow_symlinks=False)
            return
        if not (member.isdir() and _is_folder(path)):
            self._delete(path)

        if member.isdir():
            os.makedirs(path, exist_ok=True)
            os.chmod(path, member.mode | stat.S_IRWXU)
            self._folder_times[path] = member.mtime
            return
        if member.issym():
            os.symlink(member.linkname, path)
            self._folders.clear()
        elif member.isfifo():
            os.mkfifo(path, member.mode)
        else:
            with open(path, "xb", buffering=_CHUNK if member.size > _CHUNK else -1) as file:
                shutil.copyfileobj(tar.extractfile(member) or file, file, _CHUNK)
            os.chmod(path, member.mode | stat.S_IRUSR)
        os.utime(path, (member.mtime, member.mtime), follow_symlinks=False)

    def _folder(self, parts: list[str]) -> str:
        """A real folder in the tree, made if need be. No link leads out of the root."""
        inside = "/".join(parts)
        if inside not in self._folders:
            folder = files.resolve(self._root, inside, may_climb=True)
            os.makedirs(folder, 0o755, exist_ok=True)
            self._folders[inside] = folder
            while folder not in self._own:
                self._own.add(folder)
                folder = os.path.dirname(folder)
        return self._folders[inside]

    def _hide(self, path: str) -> None:
        if path not in self._own:
            self._delete(path)
        elif _is_folder(path):
            for child in os.listdir(path):
                self._hide(f"{path}/{child}")

    def _delete(self, path: str) -> None:
        try:
            mode = os.lstat(path).st_mode
        except FileNotFoundError:
            return
        shutil.rmtree(path) if stat.S_ISDIR(mode) else os.unlink(path)
        if not stat.S_ISREG(mode):
            self._folders.clear()


def _parts(name: str) -> list[str]:
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if ".." in parts:
        raise EnrootError(f"Invalid layer: {name} climbs out of the image")
    return parts


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path)
