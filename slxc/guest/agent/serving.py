"""An agent that stays, and forks for each request. slxc/connection/lasting_agent.py asks it."""

import json
import os
import sys
import traceback
from typing import IO

from slxc.guest.agent.system import answer, received


def serve(preload: list[str]) -> None:
    """A request is a line with a function, its arguments and a size, and then so many bytes.

    A reply is a line with the status and the sizes of the two outputs, and then those.
    """
    for module in preload:
        __import__(module)
    while line := sys.stdin.buffer.readline():
        function, arguments, size = json.loads(line)
        with received(size) as archive, _new_file() as stdout, _new_file() as stderr:
            if not (child := os.fork()):
                for number, file in enumerate([archive, stdout, stderr]):
                    os.dup2(file.fileno(), number)
                _answer_and_exit(function, arguments)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            outputs = [(each.seek(0), each.read())[1] for each in (stdout, stderr)]
        heading = json.dumps([status, *map(len, outputs)])
        sys.stdout.buffer.write(b"".join([heading.encode(), b"\n", *outputs]))
        sys.stdout.buffer.flush()
    sys.exit()


def _new_file() -> IO[bytes]:
    return os.fdopen(os.memfd_create("output"), "w+b")


def _answer_and_exit(function: str, arguments: dict[str, object]) -> None:
    sys.stdin, status = os.fdopen(0, closefd=False), 1
    try:
        answer(function, arguments)
        status = 0
    except SystemExit as end:
        status = int(bool(end.code))
        print(end.code or "", end="", file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)
