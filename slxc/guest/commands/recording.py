"""Writes one call into a file of its own. slxc/cluster/calls.py reads those."""

import _signal  # type: ignore[import-not-found]
import _thread
import marshal
import os
import pwd
import select
import time

from slxc.guest.enroot import linux

FOLDER = "/var/log/slxc-calls"
SIGINT = 2
_MOST_BYTES, _MOST_CALLS = 64 << 10, 5000
_FORWARDED = (_signal.SIGHUP, _signal.SIGINT, _signal.SIGQUIT, _signal.SIGTERM)
# A process in between would have these get each signal to their group twice.
_PASS_SIGNALS_ON = ("srun", "salloc", "sattach")
_WITHOUT_SCRIPT = ("--wrap", "--help", "--usage", "--version", "-h", "-V")


def record(argv: list[str]) -> None:
    """Returns in the process that is to become the command."""
    began = time.time()
    path = f"{FOLDER}/{began:.6f}-{os.getpid()}"
    script = _script_among(argv[1:]) if argv[0] == "sbatch" else None
    call = {"argv": argv, "time": began, "user": _user(), "script": script}
    _save(path, call)
    if argv[0] in _PASS_SIGNALS_ON or os.isatty(1):
        return
    takes_script = argv[0] == "sbatch" and script is None and not os.isatty(0)
    takes_script = takes_script and not any(each.startswith(_WITHOUT_SCRIPT) for each in argv)
    input, output, errors = os.pipe(), os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
        for descriptor, end in enumerate([input[0] if takes_script else 0, output[1], errors[1]]):
            os.dup2(end, descriptor)
        os.close(input[1])
        return
    for end in (input[0], output[1], errors[1]):
        os.close(end)
    _signal.signal(linux.SIGPIPE, _signal.SIG_IGN)
    for number in _FORWARDED:
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, lambda number, _: os.kill(child, number))
    kept = {each: bytearray() for each in (0, output[0], errors[0])}
    if takes_script:
        _thread.start_new_thread(_copy, ({0: input[1]}, kept))
    _copy({output[0]: 1, errors[0]: 2}, kept)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    script_text, stdout, stderr = map(bytes, kept.values())
    call |= {"script": script_text if takes_script else script, "stdout": stdout, "stderr": stderr}
    ending = {"status": status if status >= 0 else 128 - status, "seconds": time.time() - began}
    _save(path, call | ending)
    if status < 0:
        linux.restore_default_signals(-status)
        os.kill(os.getpid(), -status)
    os._exit(status)


def _copy(targets: dict[int, int], kept: dict[int, bytearray]) -> None:
    """Until each source has ended. One whose target takes no more is closed, as a pipe would be."""
    while targets:
        for source in select.select(list(targets), [], [])[0]:
            try:
                data = rest = os.read(source, 1 << 16)
                kept[source] += data[: _MOST_BYTES - len(kept[source])]
                while rest:
                    rest = rest[os.write(targets[source], rest) :]
            except OSError:
                data = b""
            if not data:
                os.close(source or targets[source])
                del targets[source]


def _script_among(arguments: list[str]) -> bytes | None:
    """sbatch takes no script without a #! line."""
    for path in filter(os.path.isfile, arguments):
        if os.access(path, os.R_OK):
            with open(path, "rb") as file:
                if (text := file.read(_MOST_BYTES)).startswith(b"#!"):
                    return text
    return None


def _user() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:  # as while LDAP is down
        return str(os.getuid())


def _save(path: str, call: "dict[str, object]") -> None:
    """A full disk is no reason for the command to fail."""
    try:
        with open(os.open(f"{path}.new", os.O_CREAT | os.O_WRONLY, 0o600), "wb") as file:
            marshal.dump(call, file)
        os.rename(f"{path}.new", path)
        if os.getpid() % 101 == 0:
            for name in sorted(os.listdir(FOLDER))[:-_MOST_CALLS]:
                if os.getuid() in (0, os.stat(f"{FOLDER}/{name}").st_uid):
                    os.unlink(f"{FOLDER}/{name}")
    except OSError:
        pass
