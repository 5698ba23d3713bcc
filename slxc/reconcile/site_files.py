"""Compares only the files of [[files]], for `reload`, which changes nothing else."""

import json
from collections.abc import Mapping
from dataclasses import replace

from slxc.connection import NodeConnection
from slxc.errors import SlxcError
from slxc.layout import LAYOUT
from slxc.nodes import NodeSpec
from slxc.nodes.files import as_users_see_it
from slxc.nodes.manifest import Manifest
from slxc.parallel import in_parallel
from slxc.reconcile.comparison import Comparison
from slxc.reconcile.observing import slurm_conf_of
from slxc.reconcile.wanted import Wanted
from slxc.state.fingerprints import IDENTITY
from slxc.state.observed import Observed, ObservedFiles, ObservedNode


def compare(
    wanted: Wanted, running: Mapping[NodeConnection, Mapping[str, str]], format: int
) -> Comparison:
    """`running` has each node's fingerprints."""
    targets = [LAYOUT.served_version, *(each.destination for each in wanted.spec.files)]
    prefixes = tuple(f"{each.rstrip('/')}/" for each in targets)

    def is_the_sites(path: str) -> bool:
        return f"{as_users_see_it(path)}/".startswith(prefixes)

    def look_at(node: NodeConnection) -> tuple[NodeSpec, ObservedNode]:
        old: Manifest = json.loads(node.read(LAYOUT.manifest))
        spec = wanted.nodes[node.name]
        new = {path: each for path, each in old.items() if not is_the_sites(path)}
        new |= {path: each for path, each in spec.manifest.items() if is_the_sites(path)}
        # Without an identity, a node stays whatever else has changed.
        fingerprints = {name: each for name, each in running[node].items() if name != IDENTITY}
        files = ObservedFiles(old, old, ()) if new != old else None
        return replace(spec, manifest=new), ObservedNode("running", fingerprints, files=files)

    found = dict(zip(running, in_parallel(look_at, running), strict=True))
    controller = next(node for node in running if node.name == wanted.controller.name)
    observed = Observed(
        format,
        wanted.record,
        {node.name: seen for node, (_, seen) in found.items()},
        slurm_conf=slurm_conf_of(controller, found[controller][1].files),
    )
    specs = {node.name: spec for node, (spec, _) in found.items()}
    comparison = Comparison(replace(wanted, nodes=specs), observed)
    if comparison.changes_vital_settings:
        raise SlxcError(
            "nothing was reloaded, since no job would outlive that change of slurm.conf",
            cure="Run `slxc up`, which asks before it ends a job.",
        )
    return comparison
