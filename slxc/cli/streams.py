"""This process's standard streams, any of which may be closed, full or left unread."""

import errno
import io
import os
import select
import signal
import sys
from typing import TYPE_CHECKING, TextIO

from slxc.errors import SlxcError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class ReaderLeft(SystemExit):
    """As `head` does. That is no error, so it ends this process as quietly as SIGPIPE would."""

    def __init__(self) -> None:
        super().__init__(128 + signal.SIGPIPE)


class _Output(io.FileIO):
    """Fails once, and then takes anything, so that the exit does not fail again."""

    def write(self, data: "ReadableBuffer") -> int:
        try:
            return super().write(data)
        except OSError as error:
            _drop(self.fileno())
            if error.errno == errno.EPIPE:
                raise ReaderLeft from None
            self.report(error)
            return super().write(data)

    def report(self, error: OSError) -> None:
        """A failure of standard error has nowhere to go, and is no reason to stop."""


class _StandardOutput(_Output):
    def report(self, error: OSError) -> None:
        reason = "it is closed" if error.errno == errno.EBADF else error.strerror
        raise SlxcError(
            f"cannot write to standard output: {reason}",
            cure="Redirect it to a file on a disk with free space, or to /dev/null.",
        ) from None


def guard() -> None:
    """Call it early, before a socket takes the number of a closed stream."""
    if isinstance(getattr(getattr(sys.stdout, "buffer", None), "raw", None), _Output):
        return
    sys.stdin = sys.stdin or open(_placeholder(), encoding="utf-8", closefd=False)  # noqa: SIM115
    sys.stdout = _guarded(sys.stdout, _StandardOutput, "surrogateescape")
    sys.stderr = _guarded(sys.stderr, _Output, "backslashreplace")


def stalled(*, seconds: float) -> list[int]:
    """The outputs that take nothing for that long."""
    outputs = sys.stdout.fileno(), sys.stderr.fileno()
    return [each for each in outputs if not select.select([], [each], [], seconds)[1]]


def drop_stalled() -> None:
    """What is yet to be written to them goes nowhere, so that this process can end."""
    for descriptor in stalled(seconds=0):
        _drop(descriptor)


def _guarded(stream: TextIO | None, kind: type[_Output], errors: str) -> TextIO:
    old = stream if isinstance(stream, io.TextIOWrapper) else None
    if old:
        old.flush()
    return io.TextIOWrapper(
        io.BufferedWriter(kind(old.fileno() if old else _placeholder(), "w", closefd=False)),
        old.encoding if old else "utf-8",
        errors,
        line_buffering=not old or old.line_buffering or old.write_through,
    )


def _placeholder() -> int:
    """It reads as empty, and refuses to be written as a closed descriptor does."""
    descriptor = os.open(os.devnull, os.O_RDONLY)
    os.set_inheritable(descriptor, True)
    return descriptor


def _drop(descriptor: int) -> None:
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), descriptor)
