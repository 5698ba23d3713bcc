"""How long-running work reports what it is doing."""

import logging

_log = logging.getLogger("slxc")


class Progress:
    """Reports to the `slxc` logger. The command line has a subclass that draws."""

    def step(self, text: str) -> None:
        """A new phase has begun."""
        _log.info(text)

    def count(self, done: int, total: int) -> None:
        """How far the phase has come."""

    def detail(self, text: str) -> None:
        """A passing remark within the phase."""
        _log.debug(text)

    def note(self, text: str) -> None:
        """Something that stays on the screen, and is no cause for worry."""
        _log.info(text)

    def warn(self, text: str) -> None:
        """Something that the user should know, although the work goes on."""
        _log.warning(text)
