"""The user's own scripts, run once on a new node, and again when they change."""

from functools import partial

from slxc.archive import Entry, digest
from slxc.cluster.node import Node
from slxc.errors import SlxcError, last_lines
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.spec import ClusterSpec
from slxc.spec.site import Setup


def run_setup(nodes: list[Node], spec: ClusterSpec, progress: Progress) -> None:
    for index, setup in enumerate(spec.setup):
        progress.step(f"Running {setup.source.name}")
        chosen = [node for node in nodes if setup.goes_to(node.name)]
        in_parallel(partial(_run_once, setup, f"/etc/slxc/setup/{index}"), chosen)


def _run_once(setup: Setup, folder: str, node: Node) -> None:
    script = setup.source.read_bytes().removeprefix(b"\xef\xbb\xbf")
    if not script.startswith(b"\x7fELF"):
        script = script.replace(b"\r\n", b"\n")
        script = script if script.startswith(b"#!") else b"#!/bin/bash -e\n" + script
    path = f"{folder}/{setup.source.name}"
    # An earlier slxc left the mark empty.
    is_due = f'[ ! -e {folder}.done ] || grep -qvx "$2" {folder}.done'
    place, version = f'({is_due}) && install -D /dev/stdin "$1"', digest([Entry("", script)])
    if not node._ask(["sh", "-c", place, "setup", path, version], script).ok:
        return
    done = node.run([path], user=setup.user, timeout=None, check=False)
    if not done.ok:
        raise SlxcError(
            f"{setup.source.name} failed on {node.name} with status {done.returncode}",
            details=last_lines(done.stdout + done.stderr),
            cure="Mend the script. `slxc up --keep` keeps the cluster for a look.",
        )
    node._ask(["tee", f"{folder}.done"], f"{version}\n".encode()).check()
