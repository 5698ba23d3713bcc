"""Commands about whole clusters."""

import shlex
import sys
import time
from dataclasses import asdict
from functools import partial
from operator import attrgetter
from typing import Annotated

from typer import Option, confirm, echo

from slxc.cli.options import BackendName, File, Json, Name, NodeCount
from slxc.cli.output import Shown, print_json, print_table, print_warnings, shown_progress
from slxc.cluster import lifecycle, power, swapping
from slxc.cluster.cluster import connection_of
from slxc.cluster.host_environment import AS_ROOT, is_run_by_root_unasked
from slxc.cluster.status import (
    nodes_in_words,
    plugin_mismatches,
    slurm_release,
    status_of,
    summary_of,
)
from slxc.connection import connect_to, engines
from slxc.doctor import unenforced
from slxc.nodes.code import Code
from slxc.sandbox.reloading import live_warnings
from slxc.spec import cluster_name, is_offline, load_spec
from slxc.spec.hostlist import fold
from slxc.spec.hosts import LOCAL


def up(
    file: File = None,
    name: Name = None,
    backend: BackendName = None,
    nodes: NodeCount = None,
    offline: Annotated[bool, Option("--offline", help="Give nodes no route out.")] = False,
    keep: Annotated[bool, Option("--keep", help="Keep what fails, to look at it.")] = False,
    host: Annotated[bool, Option("--host", help="Share your user, project and Python.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would be done.")] = False,
    yes: Annotated[bool, Option("--yes", "-y", help="Go ahead if jobs or files go.")] = False,
) -> None:
    """Create the cluster, or bring it in line with the file, and run a first job."""
    began = time.monotonic()
    offline = offline or is_offline()
    spec = load_spec(file, name=name, backend=backend, nodes=nodes, offline=offline, host=host)
    engine = engines.backend_for(spec)
    if dry_run:
        steps, losses, warnings = lifecycle.rehearse(engine, spec)
        print_warnings(warnings)
        print("\n".join(steps + [f"LOSE {each}" for each in losses]) or "Nothing to change")
        return
    print_warnings(unenforced(engine.host_facts(), spec))
    print_warnings(engine.network_warnings(internet=spec.internet))
    with shown_progress() as progress:
        consent = partial(_consent, spec.name, progress, yes)
        cluster = lifecycle.bring_up(engine, spec, progress, consent, keep=keep)
    connection = connection_of(cluster)
    print_warnings(live_warnings(Code.of(spec), connection.login))
    if is_run_by_root_unasked(connection.record):
        print_warnings([AS_ROOT])
    if spec.nodes_differ:
        print_warnings(plugin_mismatches(connection, connection.nodes))
    print(
        f"{spec.name} is ready after {time.monotonic() - began:.1f} s: "
        f"{nodes_in_words(connection.record)}, with Slurm {slurm_release(connection, spec)}"
    )
    if spec.services.ssh:
        print(f"Log in with: {shlex.join(['ssh', '-F', str(cluster.ssh_config), spec.name])}")


def _consent(name: str, shown: Shown, yes: bool, steps: list[str], losses: list[str]) -> None:
    if not steps:
        return
    with shown.paused():
        echo("".join([f"Changing {name}:", *(f"\n  {each}" for each in steps)]), err=True)
        if losses and not yes:
            if not sys.stdin.isatty():
                raise lifecycle.WouldDestroy(name, losses, "Pass --yes to go ahead.")
            echo("".join(["That costs:", *(f"\n  {each}" for each in losses)]), err=True)
            confirm("Go ahead?", abort=True, err=True)


def stop(name: Name = None) -> None:
    """Shut the cluster down. Its files, containers, queue and accounting are kept."""
    cluster = connect_to(name)
    with shown_progress() as progress:
        power.stop(cluster, progress)
    print(f"{cluster.name} is stopped. `slxc start` brings it back.")


def start(name: Name = None) -> None:
    """Start a stopped cluster as it was, also after a reboot of the host."""
    with shown_progress() as progress:
        swapping.undo_unfinished(cluster_name(name), progress)
        cluster = connect_to(name)
        power.start(cluster, progress)
    print(f"{cluster.name} is running")


def down(name: Name = None) -> None:
    """Remove everything the cluster owns, its homes included. Never a folder of yours."""
    name = cluster_name(name)
    with shown_progress() as progress:
        was_there = lifecycle.take_down(name, progress)
    if was_there:
        print(f"{name} is removed")
    else:
        print(f"There is no cluster {name!r} to remove. `slxc ls` lists them.", file=sys.stderr)


def status(name: Name = None, json: Json = False) -> None:
    """Show the cluster's nodes."""
    found = status_of(*engines.find(cluster_name(name)))
    if json:
        print_json(asdict(found))
        return
    privilege = ", in privileged containers" if found.privileged else ""
    print(
        f"{found.name}: {found.state} on {found.backend}, cgroup v{found.cgroup_version}{privilege}"
    )
    alike: dict[tuple[str, ...], list[str]] = {}
    has_hosts = any(each.host not in (None, LOCAL) for each in found.nodes)
    for each in found.nodes:
        host = [each.host or "-"] * has_hosts
        columns = (*host, each.state, each.slurm_state or "-", each.reason)
        alike.setdefault(columns, []).append(each.name)
    rows = [(fold(names), *columns) for columns, names in alike.items()]
    print_table(["NODES", *["HOST"] * has_hosts, "STATE", "SLURM", "REASON"], rows)
    if packed := [each for each in found.nodes if each.container != each.name]:
        packs = {str(each.container) for each in packed}
        print(f"{len(packed)} of the nodes run in {fold(packs)}.")
    for fault in found.faults:
        print(f"fault {fault.id}: {fault.description}")
    if found.crashes:
        print(f"The latest crash: {found.crashes[-1]}")
    if len(found.crashes) > 1:
        print(f"`slxc report` has all {len(found.crashes)} different ones.")
    print_warnings(found.warnings)


def ls(json: Json = False) -> None:
    """List all clusters."""
    answers, warnings = engines.all_engines()
    print_warnings(warnings)
    summaries = [
        summary_of(engine, each) for engine in answers for each in answers[engine].values()
    ]
    found = [asdict(each) for each in sorted(summaries, key=attrgetter("name"))]
    if json:
        print_json(found)
    else:
        print_table(["NAME", "BACKEND", "STATE", "NODES"], [list(row.values()) for row in found])
