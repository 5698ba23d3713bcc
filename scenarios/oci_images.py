"""Builds small container images for scenarios."""

import gzip
import hashlib
import io
import json
import tarfile
from typing import NamedTuple

OCI = "application/vnd.oci.image"
FOLDER = None

# busybox and its libraries, as the base layer.
_BASE = r"""
root=$(mktemp -d); cd $root; chmod 755 .; mkdir bin etc
cp --parents -L $(ldd /bin/busybox | grep -o '/[^ ]*') .
cp /bin/busybox bin/
for applet in $(busybox --list); do [ -e bin/$applet ] || ln -s busybox bin/$applet; done
printf 'DEFAULT_HOME yes\n' >etc/login.defs
tar --create --sort=name --mtime=@0 --owner=0 --group=0 . && rm -r $root
"""


class Symlink(NamedTuple):
    target: str


class HardLink(NamedTuple):
    target: str


def layer(entries):
    """A tar of {path: text, bytes, FOLDER, Symlink or HardLink}. Programs are executable."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as tar:
        for path, content in entries.items():
            header, data = tarfile.TarInfo(path), b""
            if content is FOLDER:
                header.type, header.mode = tarfile.DIRTYPE, 0o755
            elif isinstance(content, Symlink | HardLink):
                header.type = tarfile.SYMTYPE if isinstance(content, Symlink) else tarfile.LNKTYPE
                header.linkname = content.target
            else:
                data = content.encode() if isinstance(content, str) else content
                header.size, header.mode = (
                    len(data),
                    0o755 if data.startswith((b"#!", b"\x7fELF")) else 0o644,
                )
            tar.addfile(header, io.BytesIO(data))
    return packed.getvalue()


def write_archive(path, node, layers, *, compression="gzip", **config):
    """An OCI archive of a shell and `layers`. `config` takes Env, Entrypoint and the like."""
    tars = [node.run(["sh", "-ec", _BASE]).stdout_bytes, *map(layer, layers)]
    files = {"oci-layout": '{"imageLayoutVersion": "1.0.0"}'}

    def blob(data, media_type):
        data = data if isinstance(data, bytes) else json.dumps(data).encode()
        digest = hashlib.sha256(data).hexdigest()
        files[f"blobs/sha256/{digest}"] = data
        return {"mediaType": f"{OCI}.{media_type}", "digest": f"sha256:{digest}", "size": len(data)}

    def compress(tar):
        if compression == "zstd":
            return node.run(["zstd"], input=tar).stdout_bytes
        return gzip.compress(tar, compresslevel=1, mtime=0)

    description = {
        "architecture": node.run(["dpkg", "--print-architecture"]).stdout.strip(),
        "os": "linux",
        "config": config,
        "rootfs": {
            "type": "layers",
            "diff_ids": [f"sha256:{hashlib.sha256(tar).hexdigest()}" for tar in tars],
        },
    }
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{OCI}.manifest.v1+json",
        "config": blob(description, "config.v1+json"),
        "layers": [blob(compress(tar), f"layer.v1.tar+{compression}") for tar in tars],
    }
    index = {"schemaVersion": 2, "manifests": [blob(manifest, "manifest.v1+json")]}
    path.write_bytes(layer(files | {"index.json": json.dumps(index)}))
