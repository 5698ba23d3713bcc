"""Commands for the loop of editing, running and seeing why."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo, style

from slxc.cli.options import Json, Name, NodeName, User
from slxc.cli.output import print_error, print_json, print_table, print_warnings, shown_progress
from slxc.cli.terminal import run_attached, run_shown
from slxc.cluster.reloading import reload_cluster
from slxc.connection import ClusterConnection, connect_to
from slxc.connection.crashes import explanation
from slxc.errors import SlxcError
from slxc.sandbox.reloading import live_warnings
from slxc.sandbox.trace import Event
from slxc.sandbox.trace import trace as record
from slxc.sandbox.watching import saves
from slxc.slurm import DEFAULT_USER
from slxc.spec.hostlist import fold
from slxc.state.recording import code_of, sources_of_files

_COLUMNS = ["MS", "TOOK", "NODE", "PROCESS", "UID", "CONTEXT", "STEP", "TASK", "RESULT", "CALLBACK"]


def reload(name: Name = None) -> None:
    """Install the plugins, files and Slurm that changed, and confirm that Slurm takes them."""
    _reload(cluster := connect_to(name))
    print_warnings(live_warnings(code_of(cluster.record, cluster.name), cluster.login))


def watch(
    command: Annotated[
        list[str] | None, Argument(metavar="[COMMAND...]", help="Runs as with exec.")
    ] = None,
    scenario: Annotated[
        list[str] | None,
        Option("--scenario", "-s", help="A file, folder or test for pytest. May be repeated."),
    ] = None,
    keyword: Annotated[str | None, Option("-k", help="pytest's choice of tests by name.")] = None,
    name: Name = None,
    node: NodeName = None,
    user: User = DEFAULT_USER,
) -> None:
    """At each save, reload, and then run a command or scenarios on the cluster."""
    tests = [Path(each.partition("::")[0]) for each in scenario or []]
    for path in (each for each in tests if not each.exists()):
        raise SlxcError(f"there is no {path}", cure="Give --scenario a file or folder of tests.")
    cluster = connect_to(name)
    target = cluster.node(node)
    pytest = [*(scenario or []), *(["-k", keyword] if keyword else [])]

    sources = [*code_of(cluster.record, cluster.name).sources, *sources_of_files(cluster.record)]
    with ExitStack() as agents:
        for each in cluster.nodes.values():
            agents.enter_context(each.keeping_its_agent())
        for changed in saves(sources, tests):
            if changed:
                more = f" and {len(changed) - 1} more" if len(changed) > 1 else ""
                echo(style(f"\nSaved: {os.path.relpath(changed[0])}{more}", bold=True), err=True)
            _round(cluster, lambda: run_shown(target, command, user=user) if command else 0, pytest)


def _round(cluster: ClusterConnection, run: Callable[[], int], pytest: Sequence[str]) -> None:
    began = time.time()
    try:
        _reload(cluster)
        status = run()
        status = print_crashes(cluster, began) or status
        status = status or (_run_scenarios(cluster, pytest) if pytest else 0)
    except SlxcError as error:
        print_error(error)
        status = 1
    except OSError as error:  # a file went away as it was read, so there is a save to come
        print_warnings([str(error)])
        status = 1
    verdict = style("Failed", fg="red") if status else style("Passed", fg="green")
    echo(f"{verdict} after {time.time() - began:.1f} s. Waiting for a save.", err=True)


def trace(
    command: Annotated[list[str], Argument(metavar="COMMAND...")],
    name: Name = None,
    node: NodeName = None,
    user: User = DEFAULT_USER,
    json: Json = False,
) -> None:
    """Run srun, salloc or `sbatch --wait`, then print each plugin's callbacks on all nodes."""
    cluster = connect_to(name)
    target, began = cluster.node(node), time.time()
    with redirect_stdout(sys.stderr) if json else nullcontext():
        status, events = record(
            cluster, lambda env: run_attached(target.start(command, user=user, env=env))
        )
    if json:
        print_json([asdict(each) for each in events])
    elif events:
        print_table(_COLUMNS, map(_row, events))
    else:
        print_warnings(["No callback ran in a plugin that slxc built."])
    has_crashed = print_crashes(cluster, began)
    raise Exit(status or int(has_crashed))


def print_crashes(cluster: ClusterConnection, since: float) -> bool:
    """Gives whether there were any."""
    sys.stdout.flush()
    if crashes := explanation(cluster.nodes.values(), since):
        echo(f"{style('crash:', fg='red', bold=True)} {crashes}", err=True)
    return bool(crashes)


def _reload(cluster: ClusterConnection) -> None:
    with shown_progress() as progress:
        outcome = reload_cluster(cluster, progress)
    print_warnings(outcome.warnings)
    rebuilt = f"Reloaded {', '.join(outcome.rebuilt)}" if outcome.rebuilt else "Nothing to reload"
    restarts = [
        f"restarted {daemon} on {fold(nodes)}" for daemon, nodes in outcome.restarted.items()
    ]
    print("; ".join([rebuilt, *restarts]), flush=True)


def _run_scenarios(cluster: ClusterConnection, arguments: Sequence[str]) -> int:
    command = [sys.executable, "-m", "pytest", "-q", f"--slxc-cluster={cluster.name}", *arguments]
    # Python checks bytecode by the second, and a test may be saved twice in one.
    with subprocess.Popen(command, env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}) as pytest:
        try:
            return pytest.wait()
        except KeyboardInterrupt:
            if os.getpgid(0) != _foreground_group():
                pytest.send_signal(signal.SIGINT)
            pytest.wait()
            raise


def _foreground_group() -> int | None:
    """A terminal sends Ctrl-C to all of that group, and a second one would cut a clean-up short."""
    return os.tcgetpgrp(0) if os.isatty(0) else None


def _row(event: Event) -> list[str]:
    took = "-" if event.duration_ms is None else f"{event.duration_ms:.1f}"
    times = [f"{event.start_ms:7.1f}", f"{took:>6}"]
    if event.phase:
        return [*times, event.node, *[""] * 4, event.task, event.result, f"  {event.phase}"]
    process, step = f"{event.process}[{event.pid}]", ".".join(filter(None, [event.job, event.step]))
    where = [event.node, process, str(event.uid), event.context, step, event.task]
    return [*times, *where, event.result, f"{event.plugin} {event.callback}"]
