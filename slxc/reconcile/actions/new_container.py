"""Makes a node's container with all its files, ready to be started."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from slxc.archive import Entry, pack
from slxc.layout import LAYOUT
from slxc.nodes import NodeSpec, manifest
from slxc.nodes.identity import identity_of
from slxc.nodes.init_lists import listing
from slxc.nodes.volumes import is_on_volume
from slxc.reconcile.actions.action import Work
from slxc.reconcile.succession import Arrival
from slxc.state.fingerprints import CONFIGURATION, IDENTITY, RELEASE, fingerprint


def create_container(arrival: Arrival, work: Work) -> None:
    node, backend, cluster = (
        work.wanted.nodes[arrival.name],
        work.cluster.backend,
        work.cluster.name,
    )
    image, software = work.built[node.name]
    backend.create_node(cluster, replace(node.container, image=image))
    connect_to_joined(node, work)
    with TemporaryDirectory() as scratch:
        files = [
            *software,
            *(each for each in node.files if not is_on_volume(each.path)),
            *_for_the_first_start(node, arrival, Path(scratch)),
            manifest.as_file(node.manifest),
            fingerprint(CONFIGURATION, node.configuration),
            fingerprint(RELEASE, node.release),
            fingerprint(IDENTITY, identity_of(node)),
        ]
        with pack(files) as archive:
            backend.seed(cluster, node.name, archive)


def connect_to_joined(node: NodeSpec, work: Work) -> None:
    if second := node.second_network:
        cluster = work.cluster
        cluster.backend.connect_to_other(cluster.name, node.name, second.cluster, second.address)


def _for_the_first_start(node: NodeSpec, arrival: Arrival, scratch: Path) -> Iterator[Entry]:
    """The node's init fills its volumes, since only it can see what they hold already."""
    changes = arrival.release_changes
    lists = {
        "discarded-data": [
            *(each.folder for each in arrival.discarded),
            *(each.folder_of(each.present) for each in changes if each.is_abandoned),
        ],
        "new-release": [
            f"{each.folder_of(each.wanted)} "
            + (each.folder_of(each.earlier) if each.is_upgrade else ".")
            for each in changes
            if each.wanted != each.earlier
        ],
    }
    yield from (listing(f"{LAYOUT.first_start}/{n}", lines) for n, lines in lists.items() if lines)
    overwritten = set(arrival.overwritten)
    on_volumes = [each for each in node.files if is_on_volume(each.path)]
    for name, files in {
        "overwriting.tar": [each for each in on_volumes if each.path in overwritten],
        "if-absent.tar": [each for each in on_volumes if each.path not in overwritten],
    }.items():
        if files:
            with pack(files) as archive, (scratch / name).open("wb") as copy:
                shutil.copyfileobj(archive, copy)
            yield Entry(f"{LAYOUT.first_start}/{name}", scratch / name, mode=0o600)
