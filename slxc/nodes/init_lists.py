"""The lists that tell a node's init what to do."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from slxc.archive import Entry
from slxc.host import SharedFolder
from slxc.layout import LAYOUT
from slxc.nodes import volumes
from slxc.render import text_file
from slxc.services import Context, Data, Member, Role, Service


def lists_for_the_init(
    cluster: Context,
    node: Member,
    services: Sequence[Service],
    with_data: Sequence[Service],
    folders: Mapping[str, SharedFolder],
) -> Iterator[Entry]:
    scripts = dict.fromkeys(script.name for each in services for script in each.boot_scripts)
    yield listing(LAYOUT.boot_scripts, list(scripts))
    owner = f"{os.getuid()}:{os.getgid()}"
    mounts = [f"{each.kind} {owner} {mount} {each.target}" for mount, each in folders.items()]
    yield listing(LAYOUT.shared_folders, mounts)
    if lines := _data_lines(cluster, with_data, services):
        yield listing(LAYOUT.data_list, lines)
        if Role.CONTROLLER not in node.roles:
            yield listing(LAYOUT.data_owner, [cluster.node_with(Role.CONTROLLER)])
    if cluster.joined:
        addresses = cluster.joined.addresses
        yield from cluster.render({"boot/neighbours": LAYOUT.second_network}, addresses=addresses)


def _data_lines(cluster: Context, services: Sequence[Service], own: Sequence[Service]) -> list[str]:
    used = {each.name for each in volumes.data_of(own, {})}

    def line(data: Data) -> str:
        release = cluster.release_of(data.release_of) if data.release_of else ""
        merges = ("yes" if data.merges else "no") if data.name in used else "lent"
        return f"{volumes.folder_on_volume(data, release)} {data.owner} {merges} {data.path}"

    # The usual folder of data that a site has moved may still get files, as the job log.
    usual, placed = (volumes.data_of(services, conf) for conf in ({}, cluster.spec.slurm.conf))
    moved = [replace(each, merges=True) for each in placed if each not in usual]
    return [line(each) for each in [*usual, *moved] if not volumes.is_on_volume(each.path)]


def listing(path: str, lines: Sequence[str]) -> Entry:
    return text_file(path, "".join(f"{line}\n" for line in lines))
