"""The built-in runtime: what NVIDIA's enroot does, in one process and on cached images."""

VERSION = "4.1.2"
"""The release of enroot whose behaviour this follows."""

LAUNCHER_MARK = "# The built-in runtime of slxc."
"""By this line pyxis knows that the `enroot` on its PATH is us, and calls us directly."""


class EnrootError(Exception):
    """A failure that the user can act on, in enroot's words where enroot has any."""


def describe(error: Exception) -> str:
    if isinstance(error, OSError):
        return ": ".join(str(part) for part in (error.strerror or error, error.filename) if part)
    return str(error)
