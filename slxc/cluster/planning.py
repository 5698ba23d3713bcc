"""Joins a spec with what the engine has under its name, and gives the actions between them."""

from dataclasses import dataclass, replace
from typing import Self

from slxc import reconcile
from slxc.backends import Backend, ClusterState
from slxc.backends.protocol import FORMAT
from slxc.connection import ClusterConnection, engines
from slxc.connection.joining import Joining, records_of_joiners
from slxc.doctor.memory import refuse_if_too_large
from slxc.gpus import hardware_of
from slxc.nodes.code import Code
from slxc.progress import Progress
from slxc.reconcile import Action, Work
from slxc.reconcile.observing import former_subnet, secrets_in
from slxc.reconcile.refusals import refuse_impossible_changes
from slxc.sandbox.reloading import software_of
from slxc.services import JoinedCluster
from slxc.spec import ClusterSpec, is_offline
from slxc.state.record import Record, record_in
from slxc.state.recording import record_of


@dataclass(frozen=True)
class Planner:
    spec: ClusterSpec
    cluster: ClusterConnection
    """It has the record that the spec gives."""
    found: ClusterState | None
    joined: JoinedCluster | None
    joiners: dict[str, str]

    @classmethod
    def of(cls, backend: Backend, spec: ClusterSpec) -> Self:
        """Refuses what cannot be done, before anything is."""
        if is_offline():
            spec = spec.model_copy(update={"internet": False})
        hardware_of(spec)  # which refuses a GPU that the host lacks
        clusters = backend.clusters()
        found = clusters.get(spec.name)
        earlier = record_in(found) if found else None
        grows = not earlier or len(earlier.compute_nodes) < len(spec.compute_nodes)
        if not found or grows or len(found.nodes) < len(spec.containers):
            refuse_if_too_large(spec, backend.host_facts(), clusters)
        record, joined = record_of(spec, earlier), None
        if spec.joined_cluster:
            joining = Joining(backend, spec, clusters)
            if not earlier:
                record = record_of(spec, Record(nodes={}, numbers=joining.first_numbers()))
            numbers = record.numbers.model_copy(update={"in_joined": joining.places(earlier)})
            record = record.model_copy(update={"numbers": numbers})
            joined = joining.joined_cluster(record)
        if not found:
            engines.refuse_namesake(spec.name, backend.name)
        else:
            found.refuse_if_a_host_is_silent()
            if earlier and found.record:
                refuse_impossible_changes(found, spec, earlier, record)
        records = records_of_joiners(spec.name, clusters) if found else {}
        joiners = {name: each.oldest_release for name, each in records.items()}
        return cls(spec, ClusterConnection(backend, spec.name, record), found, joined, joiners)

    def with_network(self) -> ClusterState:
        """A cluster begins with its network. One that has lost it gets the same addresses again."""
        cluster, found = self.cluster, self.found
        if found and found.subnet:
            return found
        record = (found and found.record) or cluster.record.text()
        subnet = cluster.backend.create_network(
            cluster.name,
            record,
            internet=self.spec.internet,
            reaches_host=bool(self.spec.host),
            preferred=former_subnet(cluster, found) if found else None,
        )
        return cluster.state() if found else ClusterState(cluster.name, FORMAT, subnet, record, {})

    def plan(self, state: ClusterState, progress: Progress) -> tuple[list[Action], Work]:
        cluster, wanted = self.cluster, self.wanted(state)
        software_on = software_of(cluster.backend, Code.of(self.spec), progress)
        observed = reconcile.observe(cluster, state, wanted, software_on)
        if any(node.failure for node in observed.nodes.values()):
            # It may have been stopping, or the engine may be what fails.
            observed = reconcile.observe(cluster, cluster.state(), wanted, software_on)
        observed = replace(observed, joiners=self.joiners)
        return reconcile.diff(wanted, observed), Work(cluster, wanted, software_on, progress)

    def wanted(self, state: ClusterState) -> reconcile.Wanted:
        assert state.subnet
        cluster, spec = self.cluster, self.spec
        enforced = [limit for limit, works in cluster.backend.host_facts().limits.items() if works]
        secrets = secrets_in(cluster, state, spec)
        secrets.update(self.joined.secrets if self.joined else {})
        return reconcile.wanted_state(
            spec,
            cluster.record,
            state.subnet,
            enforced,
            secrets,
            format=state.format,
            joined=self.joined,
        )
