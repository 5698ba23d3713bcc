"""Any other enroot, driven through its command line."""

import fcntl
import os
from shlex import quote

from slxc.guest.enroot import EnrootError, environment, files, fstab, programs
from slxc.guest.pyxis.processes import ANCHOR_COMMAND, Anchor, run_logged
from slxc.guest.tracing import Phase

_UNFINISHED = "\0unfinished"
# A mount, so that the container's own /etc/rc.local stays as it is.
_SKIP_ENTRYPOINT = """
hooks() {
    [ -f "${ENROOT_ROOTFS}/etc/rc" ] || return 0
    local -r bypass="${ENROOT_RUNTIME_PATH}/rc.local"
    echo 'exec "$@"' >"${bypass}"
    echo "${bypass} /etc/rc.local none x-create=file,bind" >>"${ENROOT_MOUNTS}"
}
"""


class CommandFailed(EnrootError):
    is_programs_output = True


class CommandRuntime:
    creates_atomically = False

    def __init__(self, environ: dict[str, str], scratch: str, *, uses_load: bool) -> None:
        self._environ, self._scratch, self._uses_load = environ, scratch, uses_load
        self.held: list[int] = []

    def names(self) -> list[str]:
        return self._enroot("list").splitlines()

    def processes(self, name: str) -> list[int] | None:
        if files.read(self._state_file(name)).startswith(_UNFINISHED):
            return None
        for row in self._enroot("list", "-f").splitlines()[1:]:
            if f"{row} ".startswith(f"{name} "):
                return [int(pid) for pid in row[len(name) :].split()[:1] if pid.isdecimal()]
        return None

    def origin(self, name: str) -> str:
        return files.read(self._state_file(name)).removeprefix(_UNFINISHED)

    def create(
        self, name: str, image: str, origin: str, *, replace: bool, disposable: bool
    ) -> bool:
        """enroot neither locks nor unpacks atomically, so a file says how far a creation got."""
        if "/" in name:
            raise EnrootError(f"Invalid argument: {name}")
        with open(self._state_file(name), "a+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if name in self.names():
                if not (replace or files.read(self._state_file(name)).startswith(_UNFINISHED)):
                    return False
                self._enroot("remove", "-f", name)
            files.write(self._state_file(name), _UNFINISHED + origin)
            try:
                self._unpack(name, image)
            except EnrootError:
                self.remove(name)
                raise
            files.write(self._state_file(name), origin)
        return True

    def start(self, target: str, anchor: Anchor) -> int:
        script = "" if anchor.runs_entrypoint else _SKIP_ENTRYPOINT
        values = anchor.variables_from(self._environ)
        script += _printing("environ", environment.lines(values).splitlines())
        script += _printing(
            "mounts", [" ".join(map(fstab.escape, mount)) for mount in anchor.mounts]
        )
        # enroot wants a real file.
        path = f"{self._step_scratch()}.conf"
        files.write(path, script)
        with open(os.devnull, "rb") as nothing:
            command = ["enroot", "start", "--conf", path, target, *ANCHOR_COMMAND]
            streams = {0: nothing.fileno(), 1: anchor.log, 2: anchor.log}
            return programs.spawn(command, self._environ, streams)

    def forget_start(self) -> None:
        _delete(f"{self._step_scratch()}.conf")

    def export(self, name: str, path: str) -> None:
        from slxc.guest.enroot.workspace import Workspace

        # enroot deletes the old file before it writes the new one.
        with Workspace(os.path.realpath(path), self._environ) as workspace:
            self._enroot("export", "-f", "-o", workspace.path, name)
            workspace.publish()

    def remove(self, name: str) -> None:
        if name in self.names():
            self._enroot("remove", "-f", name)
        _delete(self._state_file(name))

    def tidy(self) -> None:
        for suffix in (".conf", ".squashfs"):
            _delete(self._step_scratch() + suffix)

    def _unpack(self, name: str, image: str) -> None:
        if image.startswith("/"):
            self._enroot("create", "--name", name, image)
        elif self._uses_load and image.startswith("docker://"):
            self._enroot("load", "--name", name, image)
        else:
            imported = f"{self._step_scratch()}.squashfs"
            _delete(imported)
            try:
                self._enroot("import", "--output", imported, image)
                self._enroot("create", "--name", name, imported)
            finally:
                _delete(imported)

    def _step_scratch(self) -> str:
        """With the node's name, since runtime_path may be shared by nodes."""
        job, step = (self._environ.get(f"SLURM_{each}_ID", "batch") for each in ("JOB", "STEP"))
        return f"{self._scratch}/{job}.{step}.{os.uname().nodename}"

    def _state_file(self, name: str) -> str:
        return f"{self._scratch}/{name}.{os.uname().nodename}"

    def _enroot(self, *arguments: str) -> str:
        with Phase(name := f"enroot {arguments[0]}"):
            status, output = run_logged(["enroot", *arguments], self._environ)
            if status != 0:
                raise CommandFailed(output or f"{name} failed with error code: {status}")
        return output


def _printing(function: str, lines: list[str]) -> str:
    """A bash function that prints the lines, which no shell expands."""
    return f"{function}() {{ printf '%s\\n' {' '.join(map(quote, lines))}; }}\n" if lines else ""


def _delete(path: str) -> None:
    if os.path.lexists(path):
        os.unlink(path)
