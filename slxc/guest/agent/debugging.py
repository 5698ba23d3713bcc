"""Between the host's `slxc debug` and the processes that wait for a debugger."""

import json
import os
import socket
import struct
import sys
import threading
import time
from contextlib import suppress

from slxc.guest.agent.layout import LAYOUT
from slxc.guest.agent.system import read, remove


def listen() -> None:
    """Until the input ends, after which every process goes on.

    A caller sends "gdb" or "pdb", a line feed and its prompt, and waits for a line. For each, this
    prints [id, pid, kind, prompt], and reads [id, line]. The line "attach" is held back until the
    caller has a tracer.
    """
    path, waiting = LAYOUT["debugger"], dict[int, tuple[socket.socket, int]]()
    remove(path)
    with socket.socket(socket.AF_UNIX) as entrance:
        entrance.bind(path)
        os.chmod(path, 0o666)
        entrance.listen()
        threading.Thread(target=_admit, args=[entrance, waiting], daemon=True).start()
        print(flush=True)
        for number, line in map(json.loads, sys.stdin.buffer):
            threading.Thread(target=_answer, args=[*waiting.pop(number), line], daemon=True).start()
    remove(path)
    os._exit(0)


def _admit(entrance: socket.socket, waiting: dict[int, tuple[socket.socket, int]]) -> None:
    while True:
        caller = entrance.accept()[0]
        pid = struct.unpack("3i", caller.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
        with caller.makefile(encoding="utf-8", errors="replace") as file:
            kind, _, prompt = file.read().partition("\n")
        waiting[caller.fileno()] = caller, pid
        print(json.dumps([caller.fileno(), pid, kind, prompt]), flush=True)


def _answer(caller: socket.socket, pid: int, line: str) -> None:
    while line == "attach" and "\nTracerPid:\t0\n" in read(f"/proc/{pid}/status"):
        time.sleep(0.02)
    with suppress(OSError), caller:
        caller.sendall(line.encode())
