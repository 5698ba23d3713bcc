"""Only a child can be in a PID namespace, so the process that asks for one stays as its parent."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` itself imports enum
import os

from slxc.guest.enroot import linux

_FORWARDED = (_signal.SIGINT, _signal.SIGTERM)


def continue_in_child(lock: int | None = None) -> None:
    """Returns in the child. The parent stops and ends as it does, and takes it along if killed.

    `lock` is the parent's, which lets go of it once the child has executed a program.
    """
    has_executed, until_executed = os.pipe()
    if (child := os.fork()) == 0:
        linux.prctl(linux.PR_SET_PDEATHSIG, linux.SIGKILL)
        return
    for number in _FORWARDED:
        _signal.signal(number, lambda number, _: os.kill(child, number))
    os.close(until_executed)
    os.read(has_executed, 1)
    if lock is not None:
        os.close(lock)
    while os.WIFSTOPPED(status := os.waitpid(child, os.WUNTRACED)[1]):
        os.kill(os.getpid(), _signal.SIGSTOP)
        os.kill(child, linux.SIGCONT)
    if os.WIFSIGNALED(status):
        linux.restore_default_signals(os.WTERMSIG(status))
        os.kill(os.getpid(), os.WTERMSIG(status))
    os._exit(os.WEXITSTATUS(status))
