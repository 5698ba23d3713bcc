"""The parts that describe a service."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from slxc.archive import Entry
from slxc.services.context import Context, Member, Role

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


@dataclass(frozen=True)
class Probe:
    """A daemon takes requests once this command succeeds and prints all of `expected`."""

    command: tuple[str, ...]
    expected: tuple[str, ...] = ()


def listens(program: str) -> Probe:
    return Probe(("ss", "-Hlnp", "--tcp"), (f'"{program}',))


@dataclass(frozen=True)
class Daemon:
    """runit starts it with templates/runit/NAME. A pattern is one of fnmatch's."""

    name: str
    log: str
    probe: Probe
    reads: tuple[str, ...] = ()
    """Patterns of the files whose change restarts it."""
    writes: tuple[str, ...] = ()
    """Patterns of what it writes and nobody misses, outside /var/log and /var/cache."""
    stage: int = 9
    """A daemon starts after those of lower stages, and stops before them."""
    memory_mib: int = 0
    """While idle, if that is more than a few."""
    reads_slurm_conf: bool = False
    takes_reconfigure: bool = False
    """Whether `scontrol reconfigure` has it read slurm.conf again."""
    loads_slurm: bool = False
    """Whether a new build of Slurm or of a plugin may need it restarted."""
    keeps_node_in_service: bool = False
    """Whether Slurm misses the node while it is stopped."""
    logs_times: bool = True
    log_explains_failures: bool = True
    """Whether a failed test shows the end of its log."""
    starts: tuple["Daemon", ...] = ()
    """Those for which it runs a runit of its own."""


@dataclass(frozen=True)
class Data:
    """A folder that lives on the cluster's data volume, and so outlives the container."""

    name: str
    path: str
    owner: str
    holds: str = ""
    """What users lose with it. Empty if it is not worth a question."""
    release_of: Role | None = None
    """If each release of Slurm has a folder of its own, the node whose release counts."""
    merges: bool = False
    """Whether a new image's files are added to it."""
    setting: str = ""
    """The key of slurm.conf that moves it."""


@dataclass(frozen=True)
class BootScript:
    """One of slxc/guest/boot, which runs before the daemons start."""

    name: str
    reads: tuple[str, ...] = ()
    """Patterns of the files whose change has it run again."""
    writes_files: bool = False
    """Whether the host's folders must be out of its sight."""


class Service:
    name: str
    """Its key under [services], unless `is_on` says otherwise."""
    order = 100
    """A node lists its daemons in this order, and slurm.conf its settings."""
    roles: frozenset[Role] = frozenset()
    daemons: tuple[Daemon, ...] = ()
    data: tuple[Data, ...] = ()
    boot_scripts: tuple[BootScript, ...] = ()
    volumes: tuple[str, ...] = ()
    """Paths that cannot lie on a node's root."""
    secret_paths: tuple[str, ...] = ()
    grows_in_tests: tuple[str, ...] = ()
    """Patterns of the files that the fixture cuts back to their size before the first test."""
    memory_mib = 0
    """Besides that of its daemons."""

    def is_on(self, spec: "ClusterSpec") -> bool:
        return bool(getattr(spec.services, self.name))

    def runs_on(self, node: Member) -> bool:
        return not self.roles.isdisjoint(node.roles)

    def packages(self, spec: "ClusterSpec") -> set[str]:
        """Debian's. They are a layer, to which images/layers/NAME may add files and scripts."""
        return set()

    def variables(self, spec: "ClusterSpec") -> Mapping[str, str]:
        """For every login, unless [env] has the same name."""
        return {}

    def slurm_settings(self, cluster: Context) -> Mapping[str, str]:
        return {}

    def slurm_flags(self, cluster: Context) -> Mapping[str, Sequence[str]]:
        """Words that a list in slurm.conf must have, whatever else cluster.toml puts there."""
        return {}

    def files(self, cluster: Context, node: Member) -> list[Entry]:
        """For a node that it runs on."""
        return []

    def adjusted(self, files: list[Entry]) -> list[Entry]:
        """All the files of a node that it runs on, the site's included."""
        return files

    def common_files(self, cluster: Context) -> list[Entry]:
        """For every node."""
        return []

    def files_while_off(self, cluster: Context) -> list[Entry]:
        """For every node."""
        return []

    def secrets(self, cluster: Context, found: Mapping[str, bytes]) -> list[Entry]:
        """`found` has those of `secret_paths` that the cluster has. Every node gets them all."""
        return []


class CoreService(Service):
    """Every cluster has it."""

    def is_on(self, spec: "ClusterSpec") -> bool:
        return True
