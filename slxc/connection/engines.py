"""Finding clusters by name alone, on a host that may have several engines."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from slxc.backends import Backend, ClusterState, connect, is_chosen, within_reach
from slxc.errors import SlxcError
from slxc.paths import unfinished_restore

if TYPE_CHECKING:
    from slxc.spec import ClusterSpec


def backend_for(spec: "ClusterSpec") -> Backend:
    return connect(spec.backend, list(map(spec.placement.get, spec.containers)))


class Survey:
    """Asks one engine after another, so that a caller who stops early loads no more libraries."""

    def __init__(self) -> None:
        self.silent: dict[str, SlxcError] = {}
        self.cluster_names: set[str] = set()

    def answers(self, *, without: str = "") -> Iterator[tuple[Backend, dict[str, ClusterState]]]:
        for name in within_reach():
            if name != without:
                try:
                    backend = connect(name)
                    clusters = backend.clusters()
                except SlxcError as error:
                    self.silent[name] = error
                else:
                    self.cluster_names.update(clusters)
                    yield backend, clusters

    def look_for(self, cluster: str) -> tuple[Backend, ClusterState] | None:
        """None only if every engine has said that it lacks the cluster."""
        for backend, clusters in self.answers():
            if cluster in clusters:
                return backend, clusters[cluster]
        for error in self.silent.values():
            raise SlxcError(
                f"cannot look for the cluster {cluster!r}: {error.brief}",
                details=error.details,
                cure=error.cure,
            )
        return None


def find(cluster: str) -> tuple[Backend, ClusterState]:
    if unfinished_restore(cluster).exists():
        raise SlxcError(
            f"a restore of {cluster} is under way, or was cut short",
            cure=f"`slxc start --name {cluster}` waits for it, or goes back to what was before.",
        )
    survey = Survey()
    if found := survey.look_for(cluster):
        return found
    names = ", ".join(sorted(survey.cluster_names))
    others = f", or choose with --name from: {names}" if names else ""
    raise SlxcError(f"there is no cluster {cluster!r}", cure=f"Start it with `slxc up`{others}.")


def all_engines() -> tuple[dict[Backend, dict[str, ClusterState]], list[str]]:
    """Each engine that answers with its clusters, and a warning for each that does not."""
    survey = Survey()
    answers = dict(survey.answers())
    for name, error in survey.silent.items():
        if is_chosen(name) or not answers:
            raise error
    return answers, [error.brief for error in survey.silent.values()]


def refuse_namesake(cluster: str, backend: str) -> None:
    """Commands name no engine, so they could not tell two clusters of one name apart."""
    for other, clusters in Survey().answers(without=backend):
        if cluster in clusters:
            raise SlxcError(
                f"the cluster {cluster} exists on {other.name}, not on {backend}",
                cure=f"Pass --backend {other.name}, start another with --name, "
                f"or delete it and its homes: slxc down --name {cluster}",
            )
