"""What a bundle does when it is run."""

import _signal  # type: ignore[import-not-found]  # `signal` itself imports enum
import hashlib
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

from slxc.guest.enroot import EnrootError, cli, environment, namespaces, programs
from slxc.guest.enroot.bundle import FIRST_LINE, OWN_FOLDER
from slxc.guest.enroot.cli import running
from slxc.guest.enroot.cli.commands import START_OPTIONS
from slxc.guest.enroot.cli.syntax import Arguments, Command, UsageError, log
from slxc.guest.enroot.settings import Settings

_OPTIONS = {
    "-i, --info": "Describe this bundle",
    "-k, --keep": "Extract it into its target directory, and leave it there",
    "-q, --quiet": "Do not report the extraction",
    "-v, --verify": "Check that this host can run it",
    "-x, --extract": "As --keep, but run nothing",
}


def main(facts: dict[str, str]) -> int:
    if helper := os.environ.pop("ENROOT_BUNDLE_HELPER", None):
        return cli.main(helper)
    return cli.reporting_errors(_Bundle(os.path.realpath(sys.argv[0]), facts).run)


class _Bundle:
    def __init__(self, path: str, facts: dict[str, str]) -> None:
        self._path, self._facts = path, facts
        self._size = int(facts.pop("Compressed size"))
        self._environ = environment.of_process(os.getpid())

    def run(self, words: list[str]) -> None:
        synopsis = "[options] [--] [COMMAND] [ARG...]"
        command = Command(running.start, synopsis, range(1 << 30), _OPTIONS | START_OPTIONS)
        command.program, command.purpose = os.path.basename(self._path), self._facts["Description"]
        arguments = command.parse(words)
        if "info" in arguments.options:
            raise UsageError("\n".join(": ".join(each) for each in self._facts.items()), status=0)
        if "verify" in arguments.options:
            sys.exit(self._in_child(self._verify))

        self._check_content()
        scratch = tempfile.mkdtemp(prefix="enroot-bundle.")
        try:
            is_kept = not {"keep", "extract"}.isdisjoint(arguments.options)
            root = (
                os.path.abspath(self._facts["Target directory"]) if is_kept else f"{scratch}/root"
            )
            if "quiet" not in arguments.options and os.isatty(2):
                log("INFO", f"Extracting {self._facts['Uncompressed size']}...")
            self._extract(root)
            if "extract" not in arguments.options:
                sys.exit(self._in_child(partial(self._start, root, scratch, arguments)))
        finally:
            programs.delete_tree(scratch, self._environ)

    def _archive(self) -> Iterator[bytes]:
        with open(self._path, "rb") as file:
            file.seek(len(FIRST_LINE))
            for position in range(0, self._size, 1 << 20):
                yield file.read(min(1 << 20, self._size - position))

    def _check_content(self) -> None:
        if (expected := self._facts["Checksum"]) != "none":
            found = hashlib.sha256()
            for chunk in self._archive():
                found.update(chunk)
            if found.hexdigest() != expected:
                raise EnrootError(f"Checksum validation failed: {self._path}\nCopy it again.")

    def _extract(self, root: str) -> None:
        if os.path.lexists(root):
            raise EnrootError(f"File already exists: {root}")
        os.makedirs(root)
        script = 'tail -c +"$1" "$0" | head -c "$2" | tar -xpz --no-same-owner -C "$3"'
        words = [self._path, str(len(FIRST_LINE) + 1), str(self._size), root]
        try:
            programs.run(["sh", "-c", script, *words], self._environ)
        except BaseException:
            programs.delete_tree(root, self._environ)
            raise

    def _start(self, root: str, scratch: str, arguments: Arguments, _: list[str]) -> None:
        own = f"{root}/{OWN_FOLDER}"
        path = self._environ.get("PATH") or programs.DEFAULT_PATH
        environ = self._environ | {
            "PATH": f"{own}/bin:{path}",
            "ENROOT_BUNDLE": self._path,
            "ENROOT_SYSCONF_PATH": f"{own}/etc/enroot",
            "ENROOT_CONFIG_PATH": f"{own}/etc/user",
            "ENROOT_LIBRARY_PATH": f"{own}/lib",
            "ENROOT_RUNTIME_PATH": f"{scratch}/runtime",
            "ENROOT_DATA_PATH": os.path.dirname(root),
        }
        settings = Settings(environ, f"{own}/etc/enroot/enroot.conf", {"LOGIN_SHELL": "n"})
        os.mkdir(settings["RUNTIME_PATH"])
        running.start_in(lambda: root, arguments.operands, arguments, settings)

    def _verify(self, _: list[str]) -> None:
        for program in ("bash", "gzip", "tar", "unshare"):
            print(f"{program:44}: {programs.find(program, self._environ)}", flush=True)
        namespaces.create(Settings(self._environ, None), None)
        print(f"{'User and mount namespaces, and seccomp':44}: OK", flush=True)

    def _in_child(self, work: Callable[[list[str]], None]) -> int:
        """Gives the status, as a shell would."""
        if (child := os.fork()) == 0:
            status = 1
            try:
                status = cli.reporting_errors(work)
            finally:
                os._exit(status)
        _signal.signal(_signal.SIGINT, _signal.SIG_IGN)  # the terminal sends it to the command too
        status = programs.wait(child)
        return status if status >= 0 else 128 - status
