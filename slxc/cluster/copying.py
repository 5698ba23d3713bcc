"""cp's rules for where a copy lands, between the host and a node."""

import os
import posixpath
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import IO

from slxc.archive import entries_of, pack
from slxc.errors import SlxcError
from slxc.result import Result
from slxc.slurm import DEFAULT_USER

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
_EXISTING = ["xargs", "-0r", "ls", "--directory", "--zero"]


def absolute(path: str) -> str:
    """A path in a node starts from the default user's home."""
    relative = path[2:] if f"{path}/".startswith("~/") else path
    joined = posixpath.normpath(posixpath.join(f"/home/{DEFAULT_USER}", relative))
    return joined + "/" if path.endswith("/") and joined != "/" else joined


def archive_for(typed: str, target: str, run: Callable[..., Result]) -> IO[bytes]:
    source = Path(typed)
    name = "" if os.path.basename(typed.rstrip("/")) in (".", "..") else source.name
    if not source.exists():
        raise SlxcError(f"there is no {source}")
    target = absolute(target)
    target = target.rstrip("/") or "/" if source.is_dir() else target
    command = ["sh", "-c", _LANDING, "cp", target, name, DEFAULT_USER]
    answer = run(command, user="root", check=False)
    if not answer.ok:
        raise SlxcError(f"cannot copy to {answer.node}: {answer.stderr.strip()}")
    path, owner = answer.stdout.split("\0")
    if path.split("/")[1] in ("dev", "proc", "run", "sys"):
        raise SlxcError(
            f"cannot copy to {path}, which is not on the node's disks",
            cure="Copy to /tmp, then move it with `slxc exec`.",
        )
    uid, gid = map(int, owner.split())
    entries = list(entries_of(source, path, with_folder=True))
    # A folder that is there keeps its owner and mode.
    folders = "".join(f"{entry.path}\0" for entry in entries if entry.is_folder)
    existing = run(_EXISTING, user="root", input=folders, check=False).stdout.split("\0")
    return pack(replace(entry, uid=uid, gid=gid) for entry in entries if entry.path not in existing)


def extract(archive: IO[bytes], name: str, target: str) -> None:
    """Put the archive's one file or folder at `target`, or inside it if that is a folder."""
    archive.seek(0)
    with tempfile.TemporaryDirectory() as staging:
        _run(["tar", "-xC", staging, "--no-same-owner", "--no-same-permissions"], name, archive)
        (copied,) = Path(staging).iterdir()
        destination = Path(target, name or copied.name) if os.path.isdir(target) else Path(target)
        if target.endswith("/") and not (copied.is_dir() or os.path.isdir(target)):
            raise SlxcError(f"there is no folder {target}")
        _run(["cp", "-RPT", "--", str(copied), str(destination)], name)


def _run(command: list[str], name: str, stdin: IO[bytes] | None = None) -> None:
    done = subprocess.run(command, stdin=stdin, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        raise SlxcError(f"cannot copy {name} to this host", details=done.stderr)
