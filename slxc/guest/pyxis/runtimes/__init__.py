"""The two ways to reach a container runtime: by calling ours, or through the `enroot` command."""

from __future__ import annotations

from slxc.guest.enroot import LAUNCHER_MARK, EnrootError, describe, programs
from slxc.guest.pyxis.config import Config
from slxc.guest.pyxis.runtimes.builtin import BuiltinRuntime
from slxc.guest.spank import SpankError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from slxc.guest.pyxis.runtimes.protocol import Runtime

FAILURES = (EnrootError, OSError)
"""What a runtime's methods raise."""


def choose_runtime(environ: dict[str, str], config: Config, uid: int) -> Runtime:
    """Whichever the `enroot` on the PATH is. Call this only as the job's user."""
    try:
        with open(programs.find("enroot", environ), "rb") as program:
            is_ours = LAUNCHER_MARK.encode() in program.read(256)
        if is_ours:
            return BuiltinRuntime(environ)
    except FAILURES as error:
        raise failure("couldn't use enroot", error) from None
    from slxc.guest.pyxis.runtimes.command import CommandRuntime

    return CommandRuntime(environ, f"{config.runtime_path}/{uid}", uses_load=config.use_enroot_load)


def failure(message: str, cause: Exception | str, program: str = "enroot") -> SpankError:
    """`message`, followed by what the program had to say."""
    log = cause if isinstance(cause, str) else describe(cause)
    if isinstance(cause, Exception) and not getattr(cause, "is_programs_output", False):
        log = f"[ERROR] {log}"
    lines = [f"    {line}" for line in log.splitlines()]
    return SpankError(
        "\n".join([message, *([f"printing {program} log file:"] if lines else []), *lines])
    )
