"""The other engines of a swarm. An annotation on the first lists those that a cluster has used."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from threading import Lock

from slxc.backends.docker.backend import DockerBackend
from slxc.backends.docker.engine import connect_to, explained, greet
from slxc.backends.protocol import HostSilent
from slxc.errors import SlxcError

HOSTS = "hosts"
"""The annotation that gives each host's name by its id in the swarm."""
WORKER = "guest"
"""The annotation on those hosts. It has the host's id, and so lapses if that leaves the swarm."""


class Hosts:
    def __init__(self, own: DockerBackend, wanted: Sequence[str]) -> None:
        self._own, self._api, self._wanted = own, own.api, wanted
        self._engines: dict[str, DockerBackend] = {}
        self._lock = Lock()

    def engine(self, host: str) -> DockerBackend:
        if host not in self._engines:
            self._engines[host] = DockerBackend(connect_to(host))
        return self._engines[host]

    @cached_property
    def wanted(self) -> dict[str, str]:
        """The ids of the hosts that nodes are to be placed on, all of which answer."""
        if not self._wanted:
            return {}
        with explained("describe its swarm"):
            swarm = self._api.info()["Swarm"]
        if not swarm.get("ControlAvailable"):
            raise SlxcError(
                "a cluster on several hosts needs an engine that manages a swarm, "
                "and the one that slxc talks to does not",
                cure="Run `docker swarm init` there, and on each other host the command that it "
                "prints. Or choose a manager with `docker context use`.",
            )
        members, names = self._members(), {swarm["NodeID"]: "local"}
        for host in self._wanted:
            with about(host):
                found = self.engine(host).swarm_id()
            if found not in members:
                raise SlxcError(
                    f"the host {host} is not in this engine's swarm",
                    cure="Run on it the command that `docker swarm join-token worker` prints here.",
                )
            if names.setdefault(found, host) != host:
                raise SlxcError(
                    f"the hosts {names[found]} and {host} are one engine",
                    cure=f'Write "{names[found]}" for both.',
                )
        return {host: found for found, host in names.items() if host in self._wanted}

    def register(self, cluster: str, host: str) -> None:
        """Before anything is made on a host, so that `down` looks there after any crash."""
        with self._lock:
            recorded, swarm_id = self._recorded_hosts(cluster), self.wanted[host]
            if recorded.get(swarm_id) != host:
                self._own.set_annotation(cluster, HOSTS, json.dumps(recorded | {swarm_id: host}))
            worker = self.engine(host)
            with about(host):
                if worker.annotation(cluster, WORKER) != swarm_id:
                    worker.set_annotation(cluster, WORKER, swarm_id)

    def of(self, cluster: str) -> tuple[list[str], list[HostSilent]]:
        """A cluster's hosts that answer, and the others, less those that the swarm has dropped."""
        renamed = {swarm_id: host for host, swarm_id in self.wanted.items()}
        answering, silent = [], []
        for swarm_id, known_as in self._recorded_hosts(cluster).items():
            host = renamed.get(swarm_id, known_as)
            try:
                greet(self.engine(host).api, host)
                answering.append(host)
            except HostSilent as error:
                error.cure += f" If it is gone for good, run: docker node rm --force {swarm_id}"
                silent += [error] if swarm_id in self._members() else []
        return answering, silent

    def _recorded_hosts(self, cluster: str) -> dict[str, str]:
        return dict(json.loads(self._own.annotation(cluster, HOSTS) or "{}"))

    def _members(self) -> set[str]:
        with explained("list its swarm's hosts"):
            is_manager = self._api.info()["Swarm"].get("ControlAvailable")
            return {each["ID"] for each in self._api.nodes()} if is_manager else set()


@contextmanager
def about(host: str | None) -> Iterator[None]:
    """Makes an engine's errors say which engine it is."""
    try:
        yield
    except SlxcError as error:
        if host and type(error) is SlxcError:
            error.brief = f"on the host {host}, {error.brief}"
        raise
