"""The user's own scripts, which run once on each node, and again when they change."""

from dataclasses import dataclass

from slxc.archive import Entry, digest
from slxc.spec import ClusterSpec


@dataclass(frozen=True)
class SetupScript:
    name: str
    text: bytes
    user: str
    nodes: tuple[str, ...]
    fingerprint: str
    """A node that has run it has a fingerprint of this name."""


def setup_scripts(spec: ClusterSpec) -> tuple[SetupScript, ...]:
    scripts: list[SetupScript] = []
    for table in spec.setup:
        text = table.source.read_bytes().removeprefix(b"\xef\xbb\xbf")
        if not text.startswith(b"\x7fELF"):
            text = text.replace(b"\r\n", b"\n")
            text = text if text.startswith(b"#!") else b"#!/bin/bash -e\n" + text
        repeats = sum((each.text, each.user) == (text, table.user) for each in scripts)
        version = digest([Entry("", text)], table.user, str(repeats))
        nodes = tuple(each for each in spec.containers if table.goes_to(spec.first_node_in(each)))
        scripts.append(SetupScript(table.source.name, text, table.user, nodes, f"setup-{version}"))
    return tuple(scripts)
