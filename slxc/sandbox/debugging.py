"""The processes that wait for a debugger. The agent's `debugging` is the other half."""

import json
import queue
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from slxc.backends import Stream
from slxc.cache import locked
from slxc.connection import ClusterConnection, NodeConnection
from slxc.connection.command import RunningCommand
from slxc.layout import LAYOUT
from slxc.parallel import in_parallel
from slxc.progress import Progress

PATIENT_SRUN = {"LD_PRELOAD": f"{LAYOUT.software}/lib/patience.so"}
WAITING_FOR_GDB = {"SLURM_SLXC_BREAK": "1"}
"""The variables for a command, so that its steps do that."""
_SCRIPT = Path(__file__).with_name("run-to-breakpoint.gdb")


@dataclass(frozen=True)
class Caller:
    node: NodeConnection
    listener: RunningCommand
    id: int
    pid: int
    debugger: str
    prompt: str

    def answer(self, line: str) -> None:
        with suppress(OSError):  # its node has stopped
            self.listener.process.write(f"{json.dumps([self.id, line])}\n".encode())


@contextmanager
def callers_in(
    cluster: ClusterConnection, gdb_nodes: Sequence[NodeConnection], progress: Progress
) -> Iterator["queue.SimpleQueue[Caller | None]"]:
    """Of those that ask for gdb, only the first on one of those nodes is kept waiting."""
    callers: queue.SimpleQueue[Caller | None] = queue.SimpleQueue()
    first = threading.Lock()

    def hear(node: NodeConnection, listener: RunningCommand) -> None:
        for line in _lines_of(listener):
            caller = Caller(node, listener, *json.loads(line))
            if caller.debugger == "pdb" or (node in gdb_nodes and first.acquire(blocking=False)):
                callers.put(caller)
            else:
                caller.answer("")

    def listen(node: NodeConnection) -> None:
        listener = node.begin("debugging.listen")
        stack.callback(listener.process.close_input)
        listener.read_until(b"\n", None)
        threading.Thread(target=hear, args=[node, listener], daemon=True).start()

    with locked(f"debug-{cluster.name}", progress), ExitStack() as stack:
        in_parallel(listen, cluster.running_nodes())
        yield callers


def start_gdb(
    caller: Caller, gdb: list[str], function: str, env: dict[str, str], *, tty: bool
) -> RunningCommand:
    script = f"{LAYOUT.debugger}.gdb"
    caller.node.call("node.place_script", path=script, text=_SCRIPT.read_text(encoding="utf-8"))
    caller.answer("attach")
    command = [*gdb, "--quiet", "--nx", f"--pid={caller.pid}", f"--command={script}"]
    variables = env | {"SLXC_FUNCTION": function}
    return caller.node.start(command, user="root", env=variables, tty=tty, plain=True)


def _lines_of(listener: RunningCommand) -> Iterator[bytes]:
    rest = b""
    for stream, data in listener.output:
        if stream == Stream.STDOUT:
            *lines, rest = (rest + data).split(b"\n")
            yield from lines
