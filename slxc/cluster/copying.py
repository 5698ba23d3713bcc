"""cp's rules for where a copy lands, between the host and a node."""

import os
import posixpath
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from slxc.archive import Entry, entries_of, pack
from slxc.connection.command import RunningCommand
from slxc.errors import SlxcError
from slxc.slurm import DEFAULT_USER

StartAsRoot = Callable[[Sequence[str]], RunningCommand]

# Prints the real path of the copy, then who should own it: the owner of the folder that it lands
# in, or the default user where that folder is everybody's.
_LANDING = r"""
target=$1
[ ! -d "$target" ] || target=$target/$2
folder=$(dirname -- "$target")
case $target in */) folder=$target ;; esac
[ -d "$folder" ] || { echo "there is no folder $folder" >&2; exit 1; }
realpath -mz -- "$target"
case $(stat -Lc %A -- "$folder") in
    *w?) echo "$(id -u "$3") $(id -g "$3")" ;;
    *) stat -Lc '%u %g' -- "$folder" ;;
esac
"""
_KINDS = ["xargs", "-0r", "stat", "--dereference", r"--printf=%n\0%F\0"]
_UNPACK = ["tar", "-xC", "/", "--numeric-owner", "--overwrite", "--keep-directory-symlink"]
_ABSENT = 3
_PACK = f"""
[ -e "$1" ] || exit {_ABSENT}
path=$(realpath -- "$1")
exec tar -cC "${{path%/*}}/" "./${{path##*/}}"
"""


def copy_in(start: StartAsRoot, typed: str, target: str) -> None:
    source = Path(typed)
    name = "" if os.path.basename(typed.rstrip("/")) in (".", "..") else source.name
    if not source.exists():
        raise SlxcError(f"there is no {source}")
    target = _absolute(target)
    target = target.rstrip("/") or "/" if source.is_dir() else target
    answer = start(["sh", "-c", _LANDING, "cp", target, name, DEFAULT_USER]).finish(b"", None)
    if answer.ok:
        path, owner = answer.stdout.split("\0")
        uid, gid = map(int, owner.split())
        entries = _without_existing_folders(start, list(entries_of(source, path, with_folder=True)))
        with pack(replace(entry, uid=uid, gid=gid) for entry in entries) as archive:
            answer = start(_UNPACK).finish(archive, None)
    if not answer.ok:
        raise SlxcError(f"cannot copy to {answer.node}: {answer.stderr.strip()}")


def copy_out(start: StartAsRoot, source: str, target: str) -> None:
    path = _absolute(source)
    with tempfile.TemporaryFile() as archive:
        answer = start(["sh", "-c", _PACK, "cp", path]).finish(b"", None, stdout=archive)
        if answer.returncode == _ABSENT:
            raise SlxcError(f"there is no {path} on {answer.node}")
        if answer.returncode > 1:  # 1 says that a file changed meanwhile, as logs do
            raise SlxcError(f"cannot copy {path} from {answer.node}", details=answer.stderr)
        archive.seek(0)
        _extract(archive, os.path.basename(path), target)


def _absolute(path: str) -> str:
    """A path in a node starts from the default user's home."""
    relative = path[2:] if f"{path}/".startswith("~/") else path
    joined = posixpath.normpath(posixpath.join(f"/home/{DEFAULT_USER}", relative))
    return joined + "/" if path.endswith("/") and joined != "/" else joined


def _without_existing_folders(start: StartAsRoot, entries: list[Entry]) -> list[Entry]:
    """A folder that is there keeps its owner and mode."""
    paths = b"".join(os.fsencode(entry.path) + b"\0" for entry in entries)
    words = os.fsdecode(start(_KINDS).finish(paths, None).stdout_bytes).split("\0")
    is_folder = {
        path: kind == "directory" for path, kind in zip(words[::2], words[1::2], strict=False)
    }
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
