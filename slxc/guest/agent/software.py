"""Building a part of the software in a node, and installing what was built."""

import json
import os
import sys

from slxc.guest.agent import last_good, mounts
from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import Failure, names_in, read, received, remove, run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tarfile import TarFile, TarInfo


def build(size: int, root: str, arguments: list[str]) -> None:
    """Becomes the build, whose output is the reply. The request's archive has the sources."""
    # So that sources lie where they will be installed, and disturb nothing.
    try:
        mounts.enter_own_namespace()
        mounts.mount_tmpfs(root)
        run("tar", "-xC", "/", stdin=received(size))
    except (Failure, OSError) as error:
        sys.exit(str(error))
    # In this interpreter, whose imports a lasting agent has made already.
    del sys.meta_path[0]
    for name in [each for each in sys.modules if each.partition(".")[0] == "slxc"]:
        del sys.modules[name]
    sys.path.insert(0, f"{root}/lib")
    sys.argv[1:], sys.dont_write_bytecode = arguments, True
    __import__("slxc.guest.building.__main__", fromlist=["main"]).main()
    sys.exit()


def install(size: int) -> None:
    """Installs the archive's files that differ. `acceptance.confirm` then has them loaded."""
    import tarfile

    from slxc.guest.agent.installed import record_as_installed

    with tarfile.open(fileobj=received(size)) as archive, mounts.without_host_folders():
        members = {f"/{each.name}": each for each in archive}  # several parts may have a file
        changed = [path for path, each in members.items() if _write_if_changed(archive, each)]
        dropped = _dropped_files([each for each in changed if _is_list(each)])
        last_good.keep([*changed, *dropped])
        for path in dropped:
            remove(path)
        for path in changed:  # by renaming, so that a step sees the old file or the new one
            os.rename(_new(path), path)
        record_as_installed([each for each in changed if not each.startswith(LAYOUT["software"])])


def _new(path: str) -> str:
    folder, name = os.path.split(path)
    return f"{folder}/.{name}.new"


def _write_if_changed(archive: "TarFile", member: "TarInfo") -> bool:
    target = f"/{member.name}"
    if member.issym():
        if os.path.islink(target) and os.readlink(target) == member.linkname:
            return False
    elif file := archive.extractfile(member):
        content = file.read()
        if os.path.isfile(target) and os.path.getsize(target) == len(content):
            with open(target, "rb") as old:
                if old.read() == content:
                    return False
    else:
        return False
    os.makedirs(os.path.dirname(target), exist_ok=True)
    remove(new := _new(target))
    if member.issym():
        os.symlink(member.linkname, new)
    else:
        with open(new, "wb") as output:
            output.write(content)
        os.chmod(new, member.mode)
    return True


def _is_list(path: str) -> bool:
    return os.path.dirname(path) == LAYOUT["part_lists"]


def _dropped_files(changed_lists: list[str]) -> list[str]:
    """Those that a part no longer has, such as a deleted module, which Slurm would still find."""

    def paths_in(lists: list[str]) -> set[str]:
        return {path for each in lists for path in read(each).split("\0") if path}

    if not changed_lists:
        return []
    every = [f"{LAYOUT['part_lists']}/{name}" for name in names_in(LAYOUT["part_lists"])]
    wanted = paths_in([each for each in every if each not in changed_lists])  # and their .new
    return sorted(paths_in(changed_lists) - wanted - set(json.loads(read(LAYOUT["manifest"]))))
