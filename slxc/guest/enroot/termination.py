"""Lets SIGTERM end work in good order: children are stopped and workspaces are removed."""

import _signal  # type: ignore[import-not-found]  # `signal` itself imports enum

from slxc.guest.enroot import linux

_MESSAGE = "received SIGTERM"


class Terminated(BaseException):
    pass


class RaisingOnTerm:
    """Slurm's tasks begin with the signal blocked or caught, so a cancelled import would run on."""

    def __enter__(self) -> None:
        self._has_come = False
        _signal.signal(linux.SIGTERM, self._raise)
        self._mask = _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [linux.SIGTERM])

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, self._mask)
        _signal.signal(linux.SIGTERM, _signal.SIG_DFL)
        # Python drops what is raised in a finalizer or around a fork.
        if self._has_come and not kind:
            raise Terminated(_MESSAGE)

    def _raise(self, *_: object) -> None:
        if not self._has_come:  # a second one must not cut the clean-up short
            self._has_come = True
            raise Terminated(_MESSAGE)
