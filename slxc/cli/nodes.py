"""Commands that reach into nodes."""

import os
import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from slxc.cli import relay
from slxc.cli.options import Name, NodeName, User
from slxc.cli.terminal import run_attached, terminal_variables
from slxc.cluster import calls
from slxc.cluster import logs as daemon_logs
from slxc.connection import connect_to
from slxc.connection.copying import copy_in, copy_out
from slxc.errors import SlxcError
from slxc.layout import PATH_IN_NODES
from slxc.slurm import DEFAULT_USER
from slxc.state.record import Record


def exec_(
    command: Annotated[list[str], Argument(metavar="COMMAND...")],
    name: Name = None,
    node: NodeName = None,
    user: User = DEFAULT_USER,
    workdir: Annotated[str | None, Option(help="Default: the user's home.")] = None,
    env: Annotated[
        list[str] | None, Option(metavar="K=V", help="A variable to set. K alone passes yours.")
    ] = None,
    tty: Annotated[bool, Option("--tty", "-t", help="Give the command a terminal.")] = False,
) -> None:
    """Run a command on a node. Its input, output and exit status pass through untouched."""
    relay.decline_if_at_terminal(reads_input=True)
    variables = terminal_variables(tty) | dict(map(_variable, env or []))
    cluster = relay.connect_to(name)
    variables = _with_programs(cluster.record, user) | variables
    running = calls.start(
        cluster, cluster.node(node), command, user=user, workdir=workdir, env=variables, tty=tty
    )
    raise Exit(run_attached(running, tty=tty))


def shell(name: Name = None, node: NodeName = None, user: User = DEFAULT_USER) -> None:
    """Open a login shell on a node."""
    target, tty = connect_to(name).node(node), sys.stdin.isatty()
    running = target.start(["bash", "--login"], user=user, env=terminal_variables(tty), tty=tty)
    raise Exit(run_attached(running, tty=tty))


def cp(
    paths: Annotated[list[str], Argument(metavar="SOURCE... TARGET")],
    name: Name = None,
) -> None:
    """Copy files or folders in or out. NODE:PATH is in a node, and :PATH is on ctl."""
    *sources, (target_node, target) = map(_place, paths)
    if not sources or any((node is None) == (target_node is None) for node, _ in sources):
        raise SlxcError(
            "cp copies between this host and a node",
            cure="Write exactly one side as NODE:PATH: slxc cp job.sh ctl:/shared/",
        )
    cluster = connect_to(name)
    # As with cp, several sources need a folder.
    target += "/" if len(sources) > 1 and target else ""
    for source_node, source in sources:
        if source_node is None:
            copy_in(cluster.node(target_node or None), source, target)
        else:
            copy_out(cluster.node(source_node or None), source, target)


def logs(
    daemon: Annotated[
        str | None, Argument(help="Such as slurmctld, slurmd or syslog. Default: all.")
    ] = None,
    name: Name = None,
    node: Annotated[str | None, Option(help="Default: all.")] = None,
    follow: Annotated[bool, Option("--follow", "-f", help="Keep printing new lines.")] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", help="Collect them as FOLDER/NODE/DAEMON.log.")
    ] = None,
) -> None:
    """Print, follow or collect the daemons' logs."""
    if follow and output:
        raise SlxcError("--follow and --output cannot be combined")
    chosen = daemon_logs.choose(connect_to(name), node, daemon)
    if output:
        daemon_logs.collect(chosen, output)
        print(f"Wrote {len(chosen)} logs to {output}")
        return
    for log, line in (daemon_logs.follow if follow else daemon_logs.lines)(chosen):
        print(
            f"{log.node.name} {log.daemon.name}: {line}" if len(chosen) > 1 else line, flush=follow
        )


def _with_programs(record: Record, user: str) -> dict[str, str]:
    """The local machine's user finds the project's Python first, as in an active environment."""
    if user != record.host_user or not record.host_programs:
        return {}
    rest = record.settings.get("env", {}).get("PATH") or ":".join(PATH_IN_NODES)
    return {"PATH": f"{record.host_programs}:{rest}"}


def _variable(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals and name not in os.environ:
        raise SlxcError(f"--env {name}: no such variable is set", cure=f"Write {name}=VALUE.")
    return name, value if equals else os.environ[name]


def _place(text: str) -> tuple[str | None, str]:
    node, colon, path = text.partition(":")
    return (node, path) if colon and "/" not in node else (None, text)
