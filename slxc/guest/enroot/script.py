"""The --conf script of `enroot start`: bash, whose functions share one shell."""

import os

from slxc.guest.enroot import EnrootError, environment, files, fstab, programs
from slxc.guest.enroot.assembly import Assembly
from slxc.guest.enroot.settings import Settings, assignment
from slxc.guest.enroot.start import Launch

# Sources the script, then runs each line that arrives on descriptor 8 with its output on 7, and
# reports on 9 that it is done. A failure ends the shell, and with it that descriptor.
_SERVER = r"""
set -euo pipefail
shopt -s lastpipe
source "$ENROOT_LIBRARY_PATH/common.sh"
source "$0" 8<&- 9>&-
while read -r -u 8 enroot_request; do
    eval "$enroot_request" >&7 8<&- 9>&-
    echo >&9
done
"""


class ScriptedLaunch(Launch):
    def __init__(self, command: list[str], path: str, settings: Settings) -> None:
        """Also applies the script's #ENROOT_KEY=VALUE lines to `settings`."""
        super().__init__(command)
        self._path = os.path.realpath(path)
        if not os.path.isfile(self._path):
            raise EnrootError(f"No such file or directory: {self._path}")
        status, _, errors = programs.capture(["bash", "-n", self._path], settings.environ)
        if status != 0:
            raise EnrootError(f"{errors}Invalid argument: {self._path}")
        for line in files.read(self._path).split("\n"):
            found = assignment(line[1:]) if line.startswith("#") and "=" in line else None
            if found and found[0].startswith("ENROOT_"):
                settings[found[0].removeprefix("ENROOT_")] = settings.expand(found[1], self._path)

    def prepare(self, container: Assembly) -> None:
        container.write_hook_files()
        (requests, self._requests), (self._done, done) = os.pipe(), os.pipe()
        self._output = files.in_memory()
        self._shell = programs.spawn(
            ["bash", "-c", _SERVER, self._path, *self.command],
            container.caller,
            {7: self._output, 8: requests, 9: done},
        )
        os.close(requests)
        os.close(done)

        self.variables = environment.parse(self._call("environ")) + self.variables
        if self.rc is None and (definition := self._ask("declare -f rc || true")):
            self.rc = f'{definition}\nrc "$@"\n'
        exported = (entry.partition("=") for entry in self._ask("env -0").split("\0")[:-1])
        container.caller.update((name, value) for name, _, value in exported)

    def last_hook(self, container: Assembly) -> None:
        container.write_hook_files()
        self._call("hooks")
        container.read_hook_files()

    def last_mounts(self) -> list[fstab.Mount]:
        mounts = fstab.parse(self._call("mounts"))
        os.close(self._requests)
        programs.wait(self._shell)
        return mounts + self.mounts

    def _call(self, function: str) -> str:
        return self._ask(f"if declare -F {function} >/dev/null; then {function}; fi")

    def _ask(self, request: str) -> str:
        already = len(files.contents(self._output))
        try:
            os.write(self._requests, f"{request}\n".encode())
            if os.read(self._done, 1):
                return files.contents(self._output)[already:]
        except BrokenPipeError:
            pass
        raise EnrootError(f"{self._path} exited with return code {programs.wait(self._shell)}")
