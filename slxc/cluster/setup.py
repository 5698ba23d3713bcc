"""The user's own scripts, run once on each node, and again when they change."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from slxc.archive import Entry, digest
from slxc.cluster.node import Node
from slxc.cluster.stamps import FOLDER
from slxc.errors import SlxcError, last_lines
from slxc.parallel import in_parallel
from slxc.progress import Progress
from slxc.spec import ClusterSpec
from slxc.spec.site import Setup


@dataclass(frozen=True)
class Script:
    table: Setup
    text: bytes
    stamp: str

    def is_due(self, node: str, stamps: Mapping[str, str]) -> bool:
        return self.table.goes_to(node) and self.stamp not in stamps


def scripts_of(spec: ClusterSpec) -> list[Script]:
    scripts: list[Script] = []
    for table in spec.setup:
        text = table.source.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if not text.startswith(b"\x7fELF"):
            text = text.replace(b"\r\n", b"\n")
            text = text if text.startswith(b"#!") else b"#!/bin/bash -e\n" + text
        repeats = sum((each.text, each.table.user) == (text, table.user) for each in scripts)
        version = digest([Entry("", text)], table.user, str(repeats))
        scripts.append(Script(table, text, f"setup-{version}"))
    return scripts


def run_setup(nodes: list[Node], spec: ClusterSpec, progress: Progress) -> None:
    for script in scripts_of(spec):
        chosen = [node for node in nodes if script.table.goes_to(node.name)]
        placed = in_parallel(partial(_place_if_due, script), chosen)
        if due := [node for node, is_due in zip(chosen, placed, strict=True) if is_due]:
            progress.step(f"Running {script.table.source.name}")
            in_parallel(partial(_run, script), due)


def _path(script: Script) -> str:
    return f"/etc/slxc/{script.stamp}/{script.table.source.name}"


def _place_if_due(script: Script, node: Node) -> bool:
    place = f'[ ! -e {FOLDER}/{script.stamp} ] && install -D /dev/stdin "$1"'
    return node._ask(["sh", "-c", place, "setup", _path(script)], script.text).ok


def _run(script: Script, node: Node) -> None:
    done = node.run([_path(script)], user=script.table.user, timeout=None, check=False)
    if not done.ok:
        raise SlxcError(
            f"{script.table.source.name} failed on {node.name} with status {done.returncode}",
            details=last_lines(done.stdout + done.stderr),
            cure="Mend the script. `slxc up --keep` keeps the cluster for a look.",
        )
    node._ask(["tee", f"{FOLDER}/{script.stamp}"], b"done\n").check()
