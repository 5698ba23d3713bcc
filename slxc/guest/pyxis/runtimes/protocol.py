"""What pyxis asks of a container runtime. Only type checkers import this."""

from typing import Protocol

from slxc.guest.pyxis.processes import Anchor


class Runtime(Protocol):
    """Every method runs as the job's user."""

    creates_atomically: bool
    """Whether nodes that share ENROOT_DATA_PATH may race for a name."""
    held: list[int]
    """Descriptors that must stay open for as long as the step's container lives."""

    def names(self) -> list[str]: ...

    def processes(self, name: str) -> list[int] | None:
        """Those that run in the container, or None if there is no such container."""

    def origin(self, name: str) -> str:
        """The image that the container was made from, if that is known."""

    def create(
        self, name: str, image: str, origin: str, *, replace: bool, disposable: bool
    ) -> bool:
        """Make a container from a file or a URI. False if another step has just made it.

        A disposable container need not be a plain folder.
        """

    def start(self, target: str, anchor: Anchor) -> int:
        """In a container or an image file. Returns a child's id, which stops once it is inside."""

    def forget_start(self) -> None:
        """The anchor has stopped or ended."""

    def export(self, name: str, path: str) -> None: ...

    def remove(self, name: str) -> None:
        """It is no error if the container is not there."""

    def tidy(self) -> None:
        """Delete the step's scratch files."""
