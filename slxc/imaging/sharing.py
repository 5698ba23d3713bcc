"""Layers in a registry. Each is an OCI image of its stack, and its tag names its inputs."""

import gzip
import hashlib
import json
import os
import zlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from shutil import copyfileobj
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StringConstraints, ValidationError
from requests import RequestException

from slxc import cache
from slxc.errors import SlxcError
from slxc.imaging import store
from slxc.imaging.registry import MANIFEST, Repository, Unavailable
from slxc.imaging.store import Buildable, key_of
from slxc.layered import LayerFile, image_config
from slxc.progress import Progress

VARIABLE = "SLXC_IMAGE_REGISTRY"
_LAYER = "application/vnd.oci.image.layer.v1.tar+gzip"
_CONFIG = "application/vnd.oci.image.config.v1+json"
_Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]


class _Facts(BaseModel):
    format: Literal["1"] = Field(alias="slxc.format")
    key: str = Field(alias="slxc.layer")


class _Unpacked(BaseModel):
    sha256: store.Sha256 = Field(alias="slxc.sha256")
    size: int = Field(alias="slxc.size")


class _Blob(BaseModel):
    digest: _Digest
    size: int
    annotations: _Unpacked


class _Manifest(BaseModel):
    annotations: _Facts
    layers: list[_Blob]


def push(
    repository: Repository, layers: Iterable[Buildable], architecture: str, progress: Progress
) -> None:
    sent: dict[str, dict[str, Any]] = {}
    name = f"push-{os.getpid()}"
    with cache.locked(name, progress), cache.scratch(name) as folder:
        for layer in layers:
            if not (stack := store.stack_of(layer)):
                continue  # it came as a part of a higher one
            progress.step(f"Pushing the layer {layer.name}")
            for file in (each for each in stack if each.sha256 not in sent):
                sent[file.sha256] = _push_archive(repository, file, folder)
            config = folder / "config"
            config.write_bytes(image_config(architecture, [each.sha256 for each in stack], {}))
            manifest = {
                "schemaVersion": 2,
                "mediaType": MANIFEST,
                "config": {"mediaType": _CONFIG, **repository.put_blob(config)},
                "layers": [sent[each.sha256] for each in stack],
                "annotations": {"slxc.format": "1", "slxc.layer": key_of(layer)},
            }
            repository.put_manifest(key_of(layer), json.dumps(manifest).encode())


def _push_archive(repository: Repository, file: LayerFile, folder: Path) -> dict[str, Any]:
    packed = folder / "layer.gz"
    # With no time in it, so that the registry knows it when it comes again.
    with file.path.open("rb") as plain, gzip.GzipFile(packed, "wb", 4, mtime=0) as output:
        copyfileobj(plain, output)
    facts = {"slxc.sha256": file.sha256, "slxc.size": str(file.path.stat().st_size)}
    return {"mediaType": _LAYER, **repository.put_blob(packed), "annotations": facts}


class Source:
    """The registry that the environment names, if it names one."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._lacking = progress, set[str]()

    @cached_property
    def _repository(self) -> Repository | None:
        address = os.environ.get(VARIABLE, "").strip()
        return Repository(address) if address else None

    def pull(self, layer: Buildable) -> list[LayerFile] | None:
        """Its stack, which is in the cache afterwards. None if the registry does not offer it."""
        if not self._repository or key_of(layer) in self._lacking:
            return None
        self._lacking.add(key_of(layer))
        try:
            manifest = self._repository.manifest(key_of(layer))
            return self._pull(self._repository, layer, manifest) if manifest else None
        except Unavailable as error:
            self._progress.warn(f"{error}\nThe image is built here instead.")
            self._repository = None
            return None

    def _pull(self, repository: Repository, layer: Buildable, text: bytes) -> list[LayerFile]:
        def refusal(reason: str) -> SlxcError:
            return SlxcError(
                f"{repository.name}:{key_of(layer)} {reason}, so nothing of it was kept",
                cure=f"Push it again with `slxc image push`, or unset {VARIABLE} to build it here.",
            )

        try:
            manifest = _Manifest.model_validate_json(text)
        except ValidationError:
            raise refusal("is not an image that this release of slxc pushed") from None
        if manifest.annotations.key != key_of(layer):
            raise refusal(f"is another layer, {manifest.annotations.key}")
        if len(manifest.layers) != layer.depth:
            raise refusal(f"has {len(manifest.layers)} layers in place of {layer.depth}")
        stack = [store.file_of(each.annotations.sha256) for each in manifest.layers]
        with cache.locked(key_of(layer), self._progress), cache.scratch(key_of(layer)) as folder:
            lacking = [
                (blob, file)
                for blob, file in zip(manifest.layers, stack, strict=True)
                if not file.path.exists()
            ]
            self._progress.step(f"Pulling the layer {layer.name} from {repository.name} (MiB)")
            done, total = 0, sum(blob.size for blob, _ in lacking)
            for blob, file in lacking:
                chunks = self._counted(repository.blob(blob.digest), done, total)
                if not _unpack(chunks, blob.annotations, folder / file.path.name):
                    raise refusal("is cut short or damaged")
                done += blob.size
            for _, file in lacking:
                (folder / file.path.name).rename(file.path)
            store.record(layer, stack, folder)
        return stack

    def _counted(self, chunks: Iterable[bytes], done: int, total: int) -> Iterator[bytes]:
        for chunk in chunks:
            if (done + len(chunk)) >> 20 > done >> 20:
                self._progress.count((done + len(chunk)) >> 20, total >> 20)
            done += len(chunk)
            yield chunk


def _unpack(chunks: Iterable[bytes], expected: _Unpacked, output: Path) -> bool:
    """False unless it is what the manifest promised."""
    unzip, sha256 = zlib.decompressobj(zlib.MAX_WBITS | 16), hashlib.sha256()
    with output.open("wb") as file:
        try:
            for chunk in chunks:
                plain = unzip.decompress(chunk, expected.size + 1 - file.tell())
                sha256.update(plain)
                file.write(plain)
                if file.tell() > expected.size:
                    return False
        except (zlib.error, RequestException):
            return False
    return sha256.hexdigest() == expected.sha256
