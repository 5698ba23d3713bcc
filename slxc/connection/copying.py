"""cp's rules for where a copy lands, between the host and a node."""

import os
import posixpath
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import IO

from slxc.archive import Entry, entries_of, pack
from slxc.connection.agent import AgentError
from slxc.connection.node import NodeConnection
from slxc.errors import SlxcError
from slxc.slurm import DEFAULT_USER

_UNPACK = ["tar", "-xC", "/", "--numeric-owner", "--overwrite", "--keep-directory-symlink"]


def copy_in(node: NodeConnection, typed: str, target: str) -> None:
    source = Path(typed)
    name = "" if os.path.basename(typed.rstrip("/")) in (".", "..") else source.name
    if not source.exists():
        raise SlxcError(f"there is no {source}")
    target = _absolute(target)
    target = target.rstrip("/") or "/" if source.is_dir() else target
    try:
        path, uid, gid = node.call(
            "copying.landing", target=target, name=name, default_user=DEFAULT_USER
        )
    except AgentError as error:
        raise SlxcError(f"cannot copy to {node.name}: {error.details}") from None
    entries = _without_existing_folders(node, list(entries_of(source, path, with_folder=True)))
    with pack(replace(entry, uid=uid, gid=gid) for entry in entries) as archive:
        if not (done := node.ask(_UNPACK, archive)).ok:
            raise SlxcError(f"cannot copy to {node.name}: {done.stderr.strip()}")


def copy_out(node: NodeConnection, source: str, target: str) -> None:
    path = _absolute(source)
    if not (real := node.call("copying.real_path", path=path)):
        raise SlxcError(f"there is no {path} on {node.name}")
    folder, name = posixpath.split(real)
    with tempfile.TemporaryFile() as archive:
        tar = node.start(["tar", "-cC", folder, f"./{name}"], user="root", env=None, plain=True)
        done = tar.finish(b"", None, stdout=archive)
        if done.returncode > 1:  # 1 says that a file changed meanwhile, as logs do
            raise SlxcError(f"cannot copy {path} from {node.name}", details=done.stderr)
        archive.seek(0)
        _extract(archive, os.path.basename(path), target)


def _absolute(path: str) -> str:
    """A path in a node starts from the default user's home."""
    relative = path[2:] if f"{path}/".startswith("~/") else path
    joined = posixpath.normpath(posixpath.join(f"/home/{DEFAULT_USER}", relative))
    return joined + "/" if path.endswith("/") and joined != "/" else joined


def _without_existing_folders(node: NodeConnection, entries: list[Entry]) -> list[Entry]:
    """A folder that is there keeps its owner and mode."""
    is_folder = node.call("copying.are_folders", paths=[entry.path for entry in entries])
    for entry in entries:
        if entry.link is None and is_folder.get(entry.path, entry.is_folder) != entry.is_folder:
            raise _mismatch(entry.path, is_folder[entry.path])
    return [entry for entry in entries if not (entry.is_folder and entry.path in is_folder)]


def _extract(archive: IO[bytes], name: str, target: str) -> None:
    """Put the archive's one file or folder at `target`, or inside it if that is a folder."""
    with tempfile.TemporaryDirectory() as staging:
        _run(["tar", "-xf-", "-C", staging, "--no-same-owner", "--no-same-permissions"], archive)
        (copied,) = Path(staging).iterdir()
        destination = Path(target, name or copied.name) if os.path.isdir(target) else Path(target)
        if target.endswith("/") and not (copied.is_dir() or os.path.isdir(target)):
            raise SlxcError(f"there is no folder {target}")
        if destination.exists() and destination.is_dir() != copied.is_dir():
            raise _mismatch(str(destination), destination.is_dir())
        _run(["cp", "-RP", "--", f"{copied}/." if copied.is_dir() else copied, destination])


def _mismatch(path: str, is_folder: bool) -> SlxcError:
    there, copied = ("folder", "file") if is_folder else ("file", "folder")
    return SlxcError(
        f"cannot replace the {there} {path} with a {copied}", cure="Remove it, or copy elsewhere."
    )


def _run(command: list[str | Path], stdin: IO[bytes] | None = None) -> None:
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise SlxcError("cannot copy to this host", details=done.stderr)
