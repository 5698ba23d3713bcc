"""Building a part of the software in a node, and installing what was built."""

import os
import sys
import time

from slxc.guest.agent import daemons, mounts
from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import Failure, read, received, remove, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tarfile import TarFile, TarInfo

_STOP_TIMEOUT = 10


def build(size: int, root: str, arguments: list[str]) -> None:
    """Becomes the build, whose output is the reply. The request's archive has the sources."""
    # So that sources lie where they will be installed, and disturb nothing.
    try:
        mounts.enter_own_namespace()
        mounts.mount_tmpfs(root)
        run("tar", "-xC", "/", stdin=received(size))
    except (Failure, OSError) as error:
        sys.exit(str(error))
    os.chdir(f"{root}/lib")
    os.execv(sys.executable, [sys.executable, "-B", "-m", "slxc.guest.building", *arguments])


def install(size: int, restartable: list[str]) -> list[str]:
    """Installs the archive's files that differ, and restarts each daemon that had one loaded."""
    import tarfile

    from slxc.guest.agent.files import record_as_installed

    with tarfile.open(fileobj=received(size)) as archive, mounts.without_host_folders():
        replaced = {
            f"/{each.name}" for each in archive if not each.isdir() and _install(archive, each)
        }
        record_as_installed([each for each in replaced if not each.startswith(LAYOUT["software"])])
    return [daemon for daemon in restartable if _restart_if_outdated(daemon, replaced)]


def _install(archive: "TarFile", member: "TarInfo") -> bool:
    """By renaming, so that a step sees the old file or the new one. False if they are the same."""
    target = f"/{member.name}"
    folder, name = os.path.split(target)
    new = f"{folder}/.{name}.new"
    os.makedirs(folder, exist_ok=True)
    remove(new)
    if member.issym():
        if os.path.islink(target) and os.readlink(target) == member.linkname:
            return False
        os.symlink(member.linkname, new)
    elif file := archive.extractfile(member):
        content, is_there = file.read(), os.path.isfile(target)
        if is_there:
            with open(target, "rb") as old:
                if old.read() == content:
                    return False
        with open(new, "wb") as output:
            output.write(content)
        os.chmod(new, member.mode)
        # Slurm reads a Lua script again only if it is at least a whole second younger.
        modified = max(time.time(), os.stat(target).st_mtime + 1 if is_there else 0)
        os.utime(new, (modified, modified))
    os.rename(new, target)
    return True


def _restart_if_outdated(daemon: str, replaced: set[str]) -> bool:
    service, failure = daemons.service(daemon), f"{LAYOUT['failures']}/{daemon}"
    has_failed = os.path.exists(failure)
    pid = read(f"{service}/supervise/pid").strip()
    if pid and (has_failed or replaced.intersection(read(f"/proc/{pid}/maps").split())):
        run("sv", "term", service)
        deadline = time.monotonic() + _STOP_TIMEOUT
        while os.path.exists(f"/proc/{pid}"):
            if time.monotonic() > deadline:
                run("sv", "kill", service)
            time.sleep(0.01)
    elif not has_failed:
        return False
    remove(failure)
    return True
