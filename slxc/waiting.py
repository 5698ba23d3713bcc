"""The one way in which slxc waits."""

import time
from collections.abc import Callable
from typing import TypeVar

from slxc.errors import SlxcError

T = TypeVar("T")


class NotYet(Exception):
    """Raised by a probe whose condition may still come true, with what it saw instead."""


class TimedOut(SlxcError):
    """The condition had not come true by the deadline."""


def wait_for(what: str, probe: Callable[[], T], *, timeout: float = 60) -> T:
    """Call `probe` until it stops raising NotYet. Any other error means never, and passes."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        try:
            return probe()
        except NotYet as seen:
            if time.monotonic() > deadline:
                brief = f"timed out after {timeout:g} s waiting for {what}"
                raise TimedOut(brief, details=str(seen)) from None
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
