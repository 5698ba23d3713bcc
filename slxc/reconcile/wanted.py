"""The cluster that a spec describes."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from ipaddress import IPv4Network

from slxc.host import Account, accounts_of
from slxc.layout import LAYOUT
from slxc.nodes import NodeSpec, context_of, node_specs
from slxc.nodes.identity import has_identity
from slxc.nodes.setup import SetupScript, setup_scripts
from slxc.services import JoinedCluster, Role
from slxc.spec import ClusterSpec
from slxc.state.fingerprints import CONFIGURATION, IDENTITY
from slxc.state.record import Record


@dataclass(frozen=True)
class Wanted:
    spec: ClusterSpec
    record: Record
    nodes: Mapping[str, NodeSpec]
    accounts: tuple[Account, ...]
    scripts: tuple[SetupScript, ...]

    @property
    def controller(self) -> NodeSpec:
        return self.nodes[self.record.nodes_with(Role.CONTROLLER)[0]]

    @property
    def has_own_slurm(self) -> bool:
        return any(each.has_own_slurm for each in self.nodes.values())

    # A node with no identity is of format 1, or was stopped before it had unpacked its files.
    def keeps(self, node: str, fingerprints: Mapping[str, str]) -> bool:
        """Whether a container with those fingerprints can stay."""
        identity = fingerprints.get(IDENTITY)
        return node in self.nodes and (not identity or has_identity(self.nodes[node], identity))

    def has_other_files(self, node: str, fingerprints: Mapping[str, str]) -> bool:
        is_known = IDENTITY in fingerprints
        return is_known and fingerprints.get(CONFIGURATION) != self.nodes[node].configuration


def wanted_state(
    spec: ClusterSpec,
    record: Record,
    subnet: IPv4Network,
    enforced: Collection[str],
    secrets: Mapping[str, bytes],
    *,
    format: int,
    joined: JoinedCluster | None = None,
) -> Wanted:
    accounts = accounts_of(spec, record.numbers.users, record.numbers.groups)
    cluster = context_of(
        spec, subnet, record.numbers.nodes, accounts, enforced, joined, record.stand_ins
    )
    nodes = node_specs(cluster, secrets)
    if format == 1:  # whose nodes have hardware addresses that the engine chose
        nodes = {name: _without(node, LAYOUT.neighbours) for name, node in nodes.items()}
    return Wanted(spec, record, nodes, tuple(accounts), setup_scripts(spec))


def _without(node: NodeSpec, path: str) -> NodeSpec:
    files = tuple(each for each in node.files if each.path != path)
    return replace(
        node, files=files, manifest={each.path: node.manifest[each.path] for each in files}
    )
