"""Commands about whole clusters."""

import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from slxc.backends import connect
from slxc.cli.options import Json, Name
from slxc.cli.output import print_json, print_table, print_warnings, shown_progress
from slxc.cluster import lifecycle
from slxc.cluster.status import plugin_mismatches, status_of, summary_of, unenforced
from slxc.errors import SlxcError
from slxc.render import example_cluster_file
from slxc.spec import DEFAULT_FILE, cluster_name, load_spec
from slxc.spec.hostlist import fold


def up(
    file: Annotated[
        Path | None, Option("--file", "-f", help="Default: ./cluster.toml, if it is there.")
    ] = None,
    name: Name = None,
    backend: Annotated[str | None, Option(help="What runs the nodes: docker.")] = None,
    nodes: Annotated[int | None, Option(metavar="COUNT", help="How many compute nodes.")] = None,
    offline: Annotated[bool, Option("--offline", help="Give nodes no route out.")] = False,
    keep: Annotated[bool, Option("--keep", help="Keep a cluster that fails to start.")] = False,
) -> None:
    """Create the cluster, or start what is missing of it, and run a first job."""
    began = time.monotonic()
    spec = load_spec(file, name=name, backend=backend, nodes=nodes, offline=offline)
    engine = connect()
    print_warnings(unenforced(engine.host_facts()))
    with shown_progress() as progress:
        cluster = lifecycle.bring_up(engine, spec, progress, keep=keep)
    if any(file.nodes for file in spec.files):  # nothing else can make a new cluster's nodes differ
        print_warnings(plugin_mismatches(cluster.nodes))
    print(
        f"{spec.name} is ready after {time.monotonic() - began:.1f} s: "
        f"ctl and {fold(spec.compute_nodes)}, with Slurm {spec.slurm.version}"
    )


def down(name: Name = None) -> None:
    """Remove everything the cluster owns, its homes included. Never a folder of yours."""
    name = cluster_name(name)
    if lifecycle.down(name):
        print(f"{name} is removed")
    else:
        print(f"There is no cluster {name!r} to remove. `slxc ls` lists them.", file=sys.stderr)


def status(name: Name = None, json: Json = False) -> None:
    """Show the cluster's nodes."""
    name, engine = cluster_name(name), connect()
    found = status_of(engine, lifecycle.find(engine, name))
    if json:
        print_json(asdict(found))
        return
    print(f"{found.name}: {found.state} on {found.backend}, cgroup v{found.cgroup_version}")
    rows = [(each.name, each.state, each.slurm_state or "-", each.reason) for each in found.nodes]
    print_table(["NODE", "STATE", "SLURM", "REASON"], rows)
    print_warnings(found.warnings)


def ls(json: Json = False) -> None:
    """List all clusters."""
    found = [asdict(summary_of(state)) for _, state in sorted(connect().clusters().items())]
    if json:
        print_json(found)
    else:
        print_table(["NAME", "BACKEND", "STATE", "NODES"], [list(row.values()) for row in found])


def init(
    name: Name = None,
    force: Annotated[bool, Option("--force", help="Replace an existing file.")] = False,
) -> None:
    """Write a commented cluster.toml for the default cluster."""
    if DEFAULT_FILE.exists() and not force:
        raise SlxcError(f"{DEFAULT_FILE} exists", cure="Edit it, or replace it with --force.")
    text = example_cluster_file(cluster_name(name, file=None))
    DEFAULT_FILE.write_text(text, encoding="utf-8")
    print(f"Wrote {DEFAULT_FILE}. Start it with `slxc up`.")
