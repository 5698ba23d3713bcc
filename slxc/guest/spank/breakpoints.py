"""`breakpoint()` in a plugin, whose process may have no terminal. `slxc debug` lends it one."""

import os
import sys
from types import FrameType

DEBUGGER = "/run/slxc/debugger"


def stop_in(frame: FrameType) -> None:
    if not os.path.exists(DEBUGGER) and not os.isatty(0):
        place = f"{frame.f_code.co_filename}:{frame.f_lineno}"
        print(f"{place}: passing a breakpoint. To stop there, use `slxc debug`", file=sys.stderr)
        return
    import faulthandler
    from pdb import Pdb

    faulthandler.cancel_dump_traceback_later()  # the time limit of a job_submit plugin
    terminal = _HostTerminal() if os.path.exists(DEBUGGER) else None
    Pdb(stdin=terminal, stdout=terminal, nosigint=True, readrc=False).set_trace(frame)  # type: ignore[arg-type]


class _HostTerminal:
    """The agent's `debugging.listen` is the other end."""

    def __init__(self) -> None:
        self._written = ""

    def write(self, text: str) -> None:
        self._written += text

    def flush(self) -> None:
        """The text goes with the next request for a line."""

    def readline(self) -> str:
        import socket

        prompt, self._written = self._written, ""
        try:
            with socket.socket(socket.AF_UNIX) as connection:
                connection.connect(DEBUGGER)
                connection.sendall(os.fsencode(f"pdb\n{prompt}"))
                connection.shutdown(socket.SHUT_WR)
                return connection.makefile(encoding="utf-8").read() or "continue\n"
        except OSError:  # `slxc debug` has ended
            return "continue\n"
