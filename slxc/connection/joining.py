"""Clusters that use the slurmdbd of another."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from slxc.backends import Backend, ClusterState
from slxc.connection.cluster import ClusterConnection
from slxc.errors import SlxcError
from slxc.layout import script_path
from slxc.services import JoinedCluster, Role, auth_slurm, munge
from slxc.slurm.login import DEFAULT_TIMEOUT
from slxc.spec.releases import DEFAULT_RELEASE, reads
from slxc.state.record import Numbers, Record, record_in

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec

# The joined cluster's own nodes have the numbers below these.
_FREE_NUMBERS = range(510, 270, -1)
_ASK_FOR_BIRTH = [
    "mariadb",
    "-N",
    "slurm_acct_db",
    "-e",
    "SELECT MIN(creation_time) FROM qos_table",
]


class Joining:
    """What a spec needs of the cluster that its `join` names. It refuses one that cannot serve."""

    def __init__(
        self, backend: Backend, spec: "ClusterSpec", clusters: Mapping[str, ClusterState]
    ) -> None:
        name = str(spec.joined_cluster)
        self._spec, self._clusters = spec, clusters
        self._other_joiners = records_of_joiners(name, clusters)
        self._other_joiners.pop(spec.name, None)
        self._brief = f"{spec.name} cannot join {name}"
        if name not in clusters or not (subnet := clusters[name].subnet):
            raise SlxcError(
                f"{self._brief}, since {backend.name} has no such cluster",
                cure=f"Start {name} first, on the same back end, or remove `join`.",
            )
        self._subnet = subnet
        self._other = ClusterConnection(backend, name, record_in(clusters[name]))
        self._refuse_if_unfit()

    def first_numbers(self) -> Numbers:
        """Users have the same ids in both, as at a site."""
        given = self._other.record.numbers
        return Numbers(users=given.users, groups=given.groups)

    def places(self, earlier: Record | None) -> dict[str, int]:
        """That of each of our nodes in its subnet."""
        spec, name = self._spec, self._other.name
        had = earlier.numbers.in_joined if earlier and earlier.joined_cluster == name else {}
        others = self._other_joiners.values()
        taken = {number for each in others for number in each.numbers.in_joined.values()}
        kept = {node: had[node] for node in spec.containers if had.get(node) not in (None, *taken)}
        free = [number for number in _FREE_NUMBERS if number not in {*taken, *had.values()}]
        if len(new := [node for node in spec.containers if node not in kept]) > len(free):
            raise SlxcError(
                f"{self._brief}, whose network takes {len(_FREE_NUMBERS)} nodes of others",
                cure=f"Ask for {len(new) - len(free)} fewer nodes.",
            )
        return kept | dict(zip(new, free, strict=False))

    def joined_cluster(self, record: Record) -> JoinedCluster:
        other, database = self._other, self._other.node_with(Role.DATABASE)
        key = auth_slurm.KEY if self._spec.slurm.auth == "slurm" else munge.KEY
        if not (secrets := database.read_all([key])):
            raise SlxcError(
                f"{self._brief}, which has no {key}",
                cure="Give both the same [slurm] auth.",
            )
        birth = database.ask(_ASK_FOR_BIRTH, timeout=DEFAULT_TIMEOUT)
        if not birth.ok:
            raise SlxcError(
                f"{self._brief}, whose database does not answer",
                details=birth.stderr,
                cure=f"Run `slxc up` for {other.name} first.",
            )
        return JoinedCluster(
            other.name,
            name_in_slurm(other.name, other.record),
            str(self._subnet[other.record.numbers.nodes[database.name]]),
            birth.stdout.strip(),
            {node: str(self._subnet[n]) for node, n in record.numbers.in_joined.items()},
            secrets,
        )

    def _refuse_if_unfit(self) -> None:
        spec, name, record = self._spec, self._other.name, self._other.record
        state, slurm = self._clusters[name], record.settings.get("slurm", {})
        names = [name_in_slurm(*each) for each in {name: record, **self._other_joiners}.items()]
        of_database = record.release_of(Role.DATABASE) or DEFAULT_RELEASE
        problems = [
            (record.joined_cluster, "has no slurmdbd", f"Join {record.joined_cluster} instead"),
            (not record.has_service("accounting"), "has no accounting", "Turn that on there"),
            (not record.release, "an earlier slxc made", f"Run `slxc up` for {name} first"),
            (state.spans_hosts, "has several hosts", "Join a cluster on one host"),
            (
                not all(reads(of_database, each) for each in spec.releases),
                f"runs Slurm {of_database}",
                "Give this one the same [slurm] version, or one of the two before it",
            ),
            (
                slurm.get("auth", "munge") != spec.slurm.auth,
                f"has auth = {slurm.get('auth', 'munge')}",
                "Give both the same [slurm] auth",
            ),
            (
                record.settings.get("internet", True) != spec.internet,
                "is offline" if spec.internet else "has a route out",
                "Make both offline, or neither",
            ),
            (
                spec.name_in_slurm in names,
                f"has a cluster with the ClusterName {spec.name_in_slurm}",
                "Choose another",
            ),
            (
                state.nodes.get(self._other.node_with(Role.DATABASE).name) != "running",
                "has its database switched off",
                f"Start it: slxc start --name {name}",
            ),
        ]
        for is_so, problem, cure in problems:
            if is_so:
                raise SlxcError(f"{self._brief}, which {problem}", cure=f"{cure}.")


def name_in_slurm(cluster: str, record: Record) -> str:
    conf = record.settings.get("slurm", {}).get("conf", {})
    names = [str(value) for key, value in conf.items() if key.lower() == "clustername" and value]
    return names[-1].strip('"').lower() if names else cluster


def readable_record(state: ClusterState | None) -> Record | None:
    """A cluster whose record cannot be read has joined nothing that we know of."""
    with suppress(SlxcError):
        return record_in(state) if state else None
    return None


def records_of_joiners(cluster: str, clusters: Mapping[str, ClusterState]) -> dict[str, Record]:
    found = {name: readable_record(state) for name, state in clusters.items()}
    return {name: each for name, each in found.items() if each and each.joined_cluster == cluster}


def share_resources(backend: Backend, joined: str, resources: Collection[str]) -> None:
    """Tells another's database of resources such as gres/gpu, so that they can have limits."""
    other = ClusterConnection(backend, joined, record_in(backend.clusters()[joined]))
    database = other.node_with(Role.DATABASE)
    listed = database.ask(["sacctmgr", "-nP", "list", "tres", "format=type,name"]).check().stdout
    if missing := set(resources).difference(listed.replace("|", "/").split()):
        database.ask([script_path("add-resources")], "\n".join(missing).encode()).check()
        database.daemons.stop("slurmdbd")
        database.daemons.start(["slurmdbd"])
