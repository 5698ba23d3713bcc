"""Commands about whole clusters."""

import shlex
import sys
import time
from dataclasses import asdict
from operator import attrgetter
from typing import Annotated

from typer import Option

from slxc.backends import connect
from slxc.cli.options import BackendName, File, Json, Name, NodeCount
from slxc.cli.output import print_json, print_table, print_warnings, shown_progress
from slxc.cluster import engines, lifecycle
from slxc.cluster.doctor import unenforced
from slxc.cluster.software.code import Code
from slxc.cluster.software.live import live_warnings
from slxc.cluster.status import plugin_mismatches, slurm_release, status_of, summary_of
from slxc.spec import cluster_name, is_offline, load_spec
from slxc.spec.hostlist import fold


def up(
    file: File = None,
    name: Name = None,
    backend: BackendName = None,
    nodes: NodeCount = None,
    offline: Annotated[bool, Option("--offline", help="Give nodes no route out.")] = False,
    keep: Annotated[bool, Option("--keep", help="Keep a cluster that fails to start.")] = False,
    host: Annotated[bool, Option("--host", help="Share your user, project and Python.")] = False,
) -> None:
    """Create the cluster, or start what is missing of it, and run a first job."""
    began = time.monotonic()
    offline = offline or is_offline()
    spec = load_spec(file, name=name, backend=backend, nodes=nodes, offline=offline, host=host)
    engine = connect(spec.backend)
    print_warnings(unenforced(engine.host_facts()))
    print_warnings(engine.network_warnings(internet=spec.internet))
    with shown_progress() as progress:
        cluster = lifecycle.bring_up(engine, spec, progress, keep=keep)
    print_warnings(live_warnings(Code.of(spec), cluster.controller))
    if spec.nodes_differ:
        print_warnings(plugin_mismatches(cluster.nodes))
    print(
        f"{spec.name} is ready after {time.monotonic() - began:.1f} s: "
        f"ctl and {fold(spec.compute_nodes)}, with Slurm {slurm_release(cluster, spec)}"
    )
    if spec.services.ssh:
        print(f"Log in with: {shlex.join(['ssh', '-F', str(cluster.ssh_config), spec.name])}")


def down(name: Name = None) -> None:
    """Remove everything the cluster owns, its homes included. Never a folder of yours."""
    name = cluster_name(name)
    if lifecycle.down(name):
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
    rows = [(each.name, each.state, each.slurm_state or "-", each.reason) for each in found.nodes]
    print_table(["NODE", "STATE", "SLURM", "REASON"], rows)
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
