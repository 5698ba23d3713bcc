"""The process in which a job_submit plugin runs. shim.c starts it, and describes the messages."""

import faulthandler
import importlib
import os
import sys

from slxc.guest.job_submit.description import Fields, JobDescription, JobRecord
from slxc.guest.job_submit.plugin import Plugin, said
from slxc.guest.spank import failures
from slxc.guest.spank.loading import subclass_in

_CHANNEL = 3
_STAYING = {*sys.stdlib_module_names, "__main__", "slxc"}
_FILES_CHANGED = "/run/slxc/files-changed"
"""`slxc reload` writes it, since the plugin may have read any of the site's files."""
_SECONDS_FOR_A_JOB, _SECONDS_TO_LOAD = 2, 4


class _Source:
    """Gives the plugin as its files are now."""

    def __init__(self, path: str) -> None:
        self._path, self._versions = path, dict[str, object]()
        self._plugin: Plugin | None = None

    def plugin(self) -> Plugin:
        if not self._plugin or any(_version(f) != was for f, was in self._versions.items()):
            faulthandler.dump_traceback_later(_SECONDS_TO_LOAD, exit=True, file=_CHANNEL)
            self._plugin = None
            for name in [each for each in sys.modules if each.partition(".")[0] not in _STAYING]:
                del sys.modules[name]
            importlib.invalidate_caches()
            # First, so that a save during the import counts as an edit.
            self._versions = {file: _version(file) for file in self._files()}
            self._plugin = subclass_in(self._path, Plugin)()
        return self._plugin

    def _files(self) -> list[str]:
        found = []
        for folder, inner, names in os.walk(self._path):
            inner[:] = [each for each in inner if not each.startswith((".", "__pycache__"))]
            found += [f"{folder}/{name}" for name in names]
        return [*(found or [self._path]), _FILES_CHANGED]


def _version(file: str) -> object:
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _answer(source: _Source, fields: Fields) -> Fields:
    changed: Fields = {}
    for lines in said.values():
        lines.clear()
    try:
        plugin, job, uid = source.plugin(), JobDescription(fields, changed), int(fields[b"!uid"])
        faulthandler.dump_traceback_later(_SECONDS_FOR_A_JOB, exit=True, file=_CHANNEL)
        if b"!modify" in fields:
            record = {key[1:]: value for key, value in fields.items() if key.startswith(b".")}
            plugin.job_modify(job, JobRecord(record), uid)
        else:
            plugin.job_submit(job, uid)
    except BaseException as error:
        changed = {b"!refused": b"yes"}
        said["user"].append(failures.describe(error))
        said["log"] += [] if failures.is_refusal(error) else said["user"][-1:]
    faulthandler.cancel_dump_traceback_later()
    texts = {
        f"!{whom}": "\n".join(lines).replace("\0", "") for whom, lines in said.items() if lines
    }
    return changed | {key.encode(): text.encode(errors="replace") for key, text in texts.items()}


def main() -> None:
    os.closerange(_CHANNEL + 1, os.sysconf("SC_OPEN_MAX"))  # slurmctld's
    os.set_inheritable(_CHANNEL, False)
    if os.fork():  # so that slurmctld has no child to wait for
        os._exit(0)
    faulthandler.enable(_CHANNEL, all_threads=False)
    source = _Source(sys.argv[1])
    with open(_CHANNEL, "rb") as requests, open(_CHANNEL, "wb", closefd=False) as replies:
        while size := requests.read(9):
            words = requests.read(int(size[1:], 16)).split(b"\0")
            reply = _answer(source, dict(zip(words[::2], words[1::2], strict=False)))
            body = b"".join(b"%s\0%s\0" % each for each in reply.items())
            replies.write(b"\1%08x%s" % (len(body), body))
            replies.flush()
