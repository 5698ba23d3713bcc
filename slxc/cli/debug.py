"""`slxc debug`."""

import queue
import signal
import sys
import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import suppress
from typing import Annotated

from typer import Argument, Exit, Option

from slxc.cli.options import Name, User
from slxc.cli.output import print_warnings, shown_progress
from slxc.cli.sandbox import print_crashes
from slxc.cli.terminal import run_attached, terminal_variables
from slxc.connection import connect_to
from slxc.connection.command import RunningCommand
from slxc.errors import SlxcError, suggest
from slxc.parallel import in_thread
from slxc.progress import Progress
from slxc.sandbox.debugging import PATIENT_SRUN, WAITING_FOR_GDB, Caller, callers_in, start_gdb
from slxc.sandbox.gdb import provide_gdb
from slxc.slurm import DEFAULT_USER
from slxc.spec.hostlist import fold

# In seconds. A process that asks again so soon is being stepped through.
_SAME_SESSION = 0.5


def debug(
    command: Annotated[list[str], Argument(metavar="COMMAND...", help="Such as srun true.")],
    function: Annotated[
        str | None,
        Option("--break", metavar="FUNCTION", help="Where gdb stops. It may be FILE:LINE."),
    ] = None,
    node: Annotated[
        str | None, Option(help="The node of that slurmstepd. Default: the first to start.")
    ] = None,
    name: Name = None,
    user: User = DEFAULT_USER,
) -> None:
    """Run srun, and stop its slurmstepd in gdb, or a plugin in Python at its breakpoint()."""
    cluster, began = connect_to(name), time.time()
    compute = cluster.record.compute_nodes
    if node is not None and node not in compute:
        raise SlxcError(f"{cluster.name} has no compute node {node!r}", cure=suggest(node, compute))
    if node and command[0] == "srun":  # an option of the user's own comes later, and so counts
        command.insert(1, f"--nodelist={node}")
    gdb_nodes = [cluster.node(each) for each in ([node] if node else compute) if function]
    if packed := [each.name for each in gdb_nodes if each.container is not each]:
        raise SlxcError(
            f"gdb cannot stop a step on {fold(packed)}, which share containers",
            cure="Choose with --node one of a group that has no per_container.",
        )
    variables = PATIENT_SRUN | (WAITING_FOR_GDB if function else {})
    if not cluster.login.ask(["test", "-e", variables["LD_PRELOAD"]]).ok:
        raise SlxcError(f"an earlier slxc made {cluster.name}", cure="Run `slxc up` first.")

    has_stopped, tty = False, sys.stdin.isatty()
    with callers_in(cluster, gdb_nodes, Progress()) as callers:
        running = cluster.login.start(command, user=user, env=variables)
        status = in_thread(Future(), lambda: _show(running))
        status.add_done_callback(lambda _: callers.put(None))
        with running.deadline(None):
            for caller in _in_sessions(callers):
                has_stopped = True
                if caller.debugger == "pdb":
                    caller.answer(_typed_at(caller.prompt))
                    continue
                with shown_progress() as progress:
                    gdb = provide_gdb(cluster, caller.node, progress)
                session = start_gdb(caller, gdb, function or "", terminal_variables(tty), tty=tty)
                run_attached(session, tty=tty)
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    signal.signal(number, signal.default_int_handler)
    print_crashes(cluster, began)
    if not has_stopped:
        where = f" on {node}" if node else ""
        step = f"started a step{where} with a plugin that slxc built"
        lacking = step if function else "reached a breakpoint()"
        print_warnings([f"Nothing stopped, since the command never {lacking}."])
    raise Exit(status.result())


def _in_sessions(callers: "queue.SimpleQueue[Caller | None]") -> Iterator[Caller]:
    """Until the command has ended. Several tasks may stop at once, and each gets its turn."""
    waiting: list[Caller | None] = []
    while caller := waiting.pop(0) if waiting else callers.get():
        if caller.debugger == "pdb":
            print(f"Process {caller.pid} on {caller.node.name} has stopped.", file=sys.stderr)
        yield caller
        with suppress(queue.Empty):
            while other := callers.get(timeout=_SAME_SESSION):
                if (other.node, other.pid) == (caller.node, caller.pid):
                    yield other
                else:
                    waiting.append(other)
            return


def _typed_at(prompt: str) -> str:
    print(prompt, end="", flush=True)
    return sys.stdin.readline() or "continue\n"


def _show(running: RunningCommand) -> int:
    """The terminal is the debugger's, which may have put it into raw mode."""
    running.process.close_input()
    for stream, data in running.output:
        file = (sys.stdout, sys.stderr)[stream - 1]
        file.buffer.write(data.replace(b"\n", b"\r\n") if file.isatty() else data)
        file.buffer.flush()
    return running.exit_status()
