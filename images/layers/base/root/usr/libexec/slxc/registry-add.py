#!/usr/bin/python3
"""Adds a squashfs, a tar of a root filesystem, an OCI archive or a Docker archive to the registry.

It writes to the registry's storage, so it needs no login. A plain tar of a root filesystem needs
only Python, so that the machine which builds a node's image can add the samples.
"""

import argparse
import gzip
import hashlib
import json
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
OCI = "application/vnd.oci.image"


def digest_of(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def describe(file: Path, media_type: str) -> dict[str, object]:
    digest, size = digest_of(file), file.stat().st_size
    file.rename(file.with_name(digest))
    return {"mediaType": f"{OCI}.{media_type}", "digest": f"sha256:{digest}", "size": size}


def wrap_root_filesystem(tar: Path, folder: Path, architecture: str) -> None:
    """Make it the one layer of an image, with the variables of its /etc/environment."""
    variables = []
    with tarfile.open(tar) as archive:
        for member in archive:
            if member.name.lstrip("./") == "etc/environment" and member.isfile():
                lines = (archive.extractfile(member) or sys.exit()).read().decode().splitlines()
                variables = [line for line in lines if "=" in line and not line.startswith("#")]
    config = {
        "architecture": ARCHITECTURES.get(architecture, architecture),
        "os": "linux",
        "config": {"Env": variables},
        "rootfs": {"type": "layers", "diff_ids": [f"sha256:{digest_of(tar)}"]},
    }
    (folder / "config").write_text(json.dumps(config))
    with tar.open("rb") as plain, gzip.GzipFile(folder / "layer", "wb", 1, mtime=0) as layer:
        shutil.copyfileobj(plain, layer)
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": describe(folder / "config", "config.v1+json"),
        "layers": [describe(folder / "layer", "layer.v1.tar+gzip")],
    }
    (folder / "manifest.json").write_text(json.dumps(manifest))


def plain_tar(source: Path, scratch: Path) -> Path:
    with source.open("rb") as file:
        start = file.read(262)
    if start.endswith(b"ustar"):
        return source
    unpack = ["sqfs2tar", "--no-xattr"] if start.startswith(b"hsqs") else ["zstd", "-dcf"]
    with (scratch / "plain.tar").open("wb") as output:
        subprocess.run([*unpack, source], stdout=output, check=True)
    return scratch / "plain.tar"


def convert(source: Path, scratch: Path, architecture: str) -> Path:
    """A folder with manifest.json, and each blob under its digest."""
    tar, folder = plain_tar(source, scratch), scratch / "image"
    folder.mkdir()
    with tarfile.open(tar, "r:") as archive:  # no other compression
        names = {name.removeprefix("./") for name in archive.getnames()}
    if not names:
        raise tarfile.ReadError
    if "oci-layout" in names and "manifest.json" not in names:
        transport = "oci-archive"
    elif "manifest.json" in names and "etc" not in names:
        transport = "docker-archive"
    else:
        wrap_root_filesystem(tar, folder, architecture)
        return folder
    skopeo = ["skopeo", "--insecure-policy", "--tmpdir", str(scratch), "copy", "--quiet"]
    subprocess.run([*skopeo, "--dest-compress", f"{transport}:{tar}", f"dir:{folder}"], check=True)
    return folder


def link(path: Path, digest: str) -> None:
    path.mkdir(parents=True, exist_ok=True)
    (path / "link.new").write_text(f"sha256:{digest}")
    (path / "link.new").rename(path / "link")


def store(folder: Path, storage: Path, repository: str, tag: str) -> None:
    manifest = digest_of(folder / "manifest.json")
    (folder / "manifest.json").rename(folder / manifest)
    blobs = [file.name for file in folder.iterdir() if len(file.name) == len(manifest)]
    for digest in blobs:
        (place := storage / "blobs/sha256" / digest[:2] / digest).mkdir(parents=True, exist_ok=True)
        shutil.move(folder / digest, place / "data")

    # Clients of Docker Hub, which the registry may stand in for, put library/ before a plain name.
    for name in [repository] if "/" in repository else [repository, f"library/{repository}"]:
        root = storage / "repositories" / name
        for digest in blobs:
            link(root / "_layers/sha256" / digest, digest)
        link(root / "_manifests/revisions/sha256" / manifest, manifest)
        link(root / "_manifests/tags" / tag / "index/sha256" / manifest, manifest)
        link(root / "_manifests/tags" / tag / "current", manifest)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("repository")
    parser.add_argument("tag")
    parser.add_argument("--storage", type=Path, default=Path("/var/lib/docker-registry"))
    parser.add_argument("--architecture", default=platform.machine())
    choices = parser.parse_args()
    (storage := choices.storage / "docker/registry/v2").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=storage) as scratch:
        try:
            image = convert(choices.file, Path(scratch), choices.architecture)
            store(image, storage, choices.repository, choices.tag)
        except tarfile.TarError:
            sys.exit(
                "it is not a whole squashfs, tar, OCI archive or Docker one, plain or gzip or zstd"
            )
        except (subprocess.CalledProcessError, OSError) as error:
            sys.exit(str(error))


if __name__ == "__main__":
    main()
