"""Built layers in the cache.

A layer's archive is named by its content. Its manifest is named by its inputs, and lists the very
archives that it was built on, since the same inputs give other files once Debian has updates.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Protocol

from pydantic import BaseModel, StringConstraints, ValidationError

from slxc import cache
from slxc.layered import LayerFile

Sha256 = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{64}$")]


class Buildable(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def digest(self) -> str: ...

    @property
    def depth(self) -> int:
        """How many archives its stack has."""


class Manifest(BaseModel):
    format: Literal[1] = 1
    layers: list[Sha256]
    """From the lowest."""


def key_of(layer: Buildable) -> str:
    return f"{layer.name}-{layer.digest}"


def manifest_name(layer: Buildable) -> str:
    return f"{key_of(layer)}.json"


def archive_name(sha256: str) -> str:
    return f"layer-{sha256}.tar"


def file_of(sha256: str) -> LayerFile:
    return LayerFile(cache.cached_path(archive_name(sha256)), sha256)


def stack_of(layer: Buildable) -> list[LayerFile] | None:
    """Its archive, after those of the layers below. None unless the cache has them all."""
    try:
        manifest = Manifest.model_validate_json(
            cache.cached_path(manifest_name(layer)).read_bytes()
        )
    except (FileNotFoundError, ValidationError):
        return None
    files = [file_of(each) for each in manifest.layers]
    is_whole = len(files) == layer.depth and all(each.path.exists() for each in files)
    return files if is_whole else None


def keep(layer: Buildable, below: Sequence[LayerFile], archive: Path) -> list[LayerFile]:
    """Move a new archive into the cache, and give the layer's stack."""
    stack = [*below, file_of(LayerFile.of(archive).sha256)]
    archive.rename(stack[-1].path)
    record(layer, stack, archive.parent)
    return stack


def record(layer: Buildable, stack: Sequence[LayerFile], scratch: Path) -> None:
    manifest = Manifest(layers=[each.sha256 for each in stack])
    (new := scratch / manifest_name(layer)).write_text(manifest.model_dump_json(), encoding="utf-8")
    new.rename(cache.cached_path(new.name))


def names_of(layer: Buildable) -> list[str]:
    """Of the files that the cache has for it."""
    stack = stack_of(layer) or []
    return [manifest_name(layer), *(each.path.name for each in stack)] if stack else []
