#!/usr/bin/python3 -IS
"""Installs the files of a tar archive on stdin that differ from the node's.

Then restarts each of Slurm's daemons that had one of them loaded, and prints its name.
"""

import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

STOP_TIMEOUT = 10


def install(archive: tarfile.TarFile, member: tarfile.TarInfo) -> bool:
    """By renaming, so that a step sees the old file or the new one. False if they are the same."""
    target = Path("/", member.name)
    new = target.with_name(f".{target.name}.new")
    target.parent.mkdir(parents=True, exist_ok=True)
    new.unlink(missing_ok=True)
    if member.issym():
        if target.is_symlink() and os.readlink(target) == member.linkname:
            return False
        new.symlink_to(member.linkname)
    elif file := archive.extractfile(member):
        content, is_there = file.read(), target.is_file()
        if is_there and target.read_bytes() == content:
            return False
        new.write_bytes(content)
        new.chmod(member.mode)
        # Slurm reads a Lua script again only if it is at least a whole second younger.
        modified = max(time.time(), target.stat().st_mtime + 1 if is_there else 0)
        os.utime(new, (modified, modified))
    new.rename(target)
    return True


def restart_if_outdated(daemon: str, replaced: set[str]) -> bool:
    service = Path("/run/slxc/service", daemon)
    failure = Path("/run/slxc/failed", daemon)
    if not service.exists():
        return False
    has_failed = failure.exists()
    pid = (service / "supervise/pid").read_text().strip()
    if pid and (has_failed or replaced & loaded_by(pid)):
        subprocess.run(["sv", "term", service], check=True)
        deadline = time.monotonic() + STOP_TIMEOUT
        while Path("/proc", pid).exists():
            if time.monotonic() > deadline:
                subprocess.run(["sv", "kill", service], check=True)
            time.sleep(0.01)
    elif not has_failed:
        return False
    failure.unlink(missing_ok=True)
    return True


def loaded_by(pid: str) -> set[str]:
    try:
        return set(Path("/proc", pid, "maps").read_text().split())
    except OSError:  # it has just ended
        return set()


def main() -> None:
    os.umask(0o022)
    with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as archive:
        replaced = {
            f"/{each.name}" for each in archive if not each.isdir() and install(archive, each)
        }
    for daemon in ("slurmdbd", "slurmctld", "slurmrestd", "slurmd"):
        if restart_if_outdated(daemon, replaced):
            print(daemon)


if __name__ == "__main__":
    main()
