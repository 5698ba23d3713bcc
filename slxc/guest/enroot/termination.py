"""Lets SIGTERM end work in good order: children are stopped and workspaces are removed."""

import _signal  # type: ignore[import-not-found]  # `signal` itself imports enum

from slxc.guest.enroot import linux


class Terminated(BaseException):
    pass


class RaisingOnTerm:
    """Slurm's tasks begin with the signal blocked or caught, so a cancelled import would run on."""

    def __enter__(self) -> None:
        _signal.signal(linux.SIGTERM, self._raise)
        self._mask = _signal.pthread_sigmask(_signal.SIG_UNBLOCK, [linux.SIGTERM])

    def __exit__(self, *_: object) -> None:
        _signal.pthread_sigmask(_signal.SIG_SETMASK, self._mask)
        _signal.signal(linux.SIGTERM, _signal.SIG_DFL)

    def _raise(self, *_: object) -> None:
        _signal.signal(
            linux.SIGTERM, lambda *_: None
        )  # a second one must not cut the clean-up short
        raise Terminated("received SIGTERM")
