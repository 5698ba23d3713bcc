"""A root filesystem as tar archives that lie over each other, as in an OCI image."""

import hashlib
import json
import os
import tarfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from slxc.architectures import debian_name

_PART = r"[a-z0-9]+(?:(?:\.|_{1,2}|-+)[a-z0-9]+)*"
REPOSITORY_NAME = rf"{_PART}(?:/{_PART})*"
"""As OCI specifies it."""
_WHITEOUT = ".wh."
"""A file whose name starts so removes the rest of that name from the layers below."""
_CHUNK = 1 << 20
_END = bytes(2 * tarfile.BLOCKSIZE)


@dataclass(frozen=True)
class LayerFile:
    path: Path
    sha256: str

    @classmethod
    def of(cls, path: Path) -> "LayerFile":
        with path.open("rb") as file:
            return cls(path, hashlib.file_digest(file, "sha256").hexdigest())


def flattened(layers: Sequence[Path]) -> Iterator[bytes]:
    """One tar archive of what the layers give together. The lowest comes first."""
    members: dict[str, tuple[Path, int, int]] = {}
    folders: set[str] = set()
    for layer in layers:
        for header, end in _headers(layer):
            name = os.path.normpath(header.name).lstrip("/")
            parent, last = os.path.split(name)
            if last.startswith(_WHITEOUT):
                name = os.path.join(parent, last.removeprefix(_WHITEOUT))
            # A folder keeps its place before its files, and a hard link stays behind its target.
            if not header.isdir():
                members.pop(name, None)
                if name in folders:
                    folders.remove(name)
                    members = {k: v for k, v in members.items() if not k.startswith(f"{name}/")}
            else:
                folders.add(name)
            if not last.startswith(_WHITEOUT):
                members[name] = layer, header.offset, end
    for layer, start, end in _joined(members.values()):
        yield from _bytes_of(layer, start, end)
    yield _END


def _headers(layer: Path) -> Iterator[tuple[tarfile.TarInfo, int]]:
    """Each with the offset at which its member ends."""
    with tarfile.open(layer, "r:") as archive:
        for header in archive:
            size = header.size if header.isreg() else 0
            yield header, header.offset_data + size + -size % tarfile.BLOCKSIZE


def _joined(spans: Iterable[tuple[Path, int, int]]) -> list[tuple[Path, int, int]]:
    joined: list[tuple[Path, int, int]] = []
    for layer, start, end in spans:
        if joined and joined[-1][0] is layer and joined[-1][2] == start:
            joined[-1] = layer, joined[-1][1], end
        else:
            joined.append((layer, start, end))
    return joined


def _bytes_of(path: Path, start: int, end: int) -> Iterator[bytes]:
    with path.open("rb") as file:
        file.seek(start)
        for position in range(start, end, _CHUNK):
            yield file.read(min(_CHUNK, end - position))


def streamed_tar(files: Mapping[str, bytes | Path]) -> Iterator[bytes]:
    """With no copy on disk or in memory."""
    for name, content in files.items():
        header = tarfile.TarInfo(str(PurePosixPath(name)))
        header.size = len(content) if isinstance(content, bytes) else content.stat().st_size
        yield header.tobuf()
        chunks = [content] if isinstance(content, bytes) else _bytes_of(content, 0, header.size)
        # An empty chunk would end an HTTP request.
        yield from filter(None, chunks)
        if padding := -header.size % tarfile.BLOCKSIZE:
            yield bytes(padding)
    yield _END


def image_config(architecture: str, sha256s: Iterable[str], labels: Mapping[str, str]) -> bytes:
    """As OCI specifies it."""
    config = {
        "architecture": debian_name(architecture),
        "os": "linux",
        "config": {"Labels": labels},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{each}" for each in sha256s]},
    }
    return json.dumps(config).encode()


def docker_archive(
    layers: Sequence[LayerFile], config: bytes, tags: Sequence[str]
) -> dict[str, bytes | Path]:
    """The files of an archive that `docker load` takes."""
    config_name = f"{hashlib.sha256(config).hexdigest()}.json"
    names = [f"{each.sha256}.tar" for each in layers]
    manifest = [{"Config": config_name, "RepoTags": tags, "Layers": names}]
    return {
        "manifest.json": json.dumps(manifest).encode(),
        config_name: config,
        **{name: layer.path for name, layer in zip(names, layers, strict=True)},
    }
