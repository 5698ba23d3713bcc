"""What one engine holds of clusters, by the docker SDK."""

import io
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from http import HTTPStatus
from threading import Lock
from typing import IO, Any, Literal

from docker import APIClient
from docker.errors import APIError, NotFound
from docker.utils import version_lt

from slxc.archive import unpack
from slxc.backends.docker import backup, labels
from slxc.backends.docker.annotations import Annotations, is_text_or_canary
from slxc.backends.docker.container import create_container
from slxc.backends.docker.desktop import FileSharing
from slxc.backends.docker.engine import check, explained, url
from slxc.backends.docker.facts import host_facts
from slxc.backends.docker.images import DockerImages
from slxc.backends.docker.inventory import by_cluster, state_of
from slxc.backends.docker.network import disconnect_other_clusters, own_networks, reconnect
from slxc.backends.docker.objects import Found, containers_of, volumes_of
from slxc.backends.docker.process import DockerProcess
from slxc.backends.protocol import (
    ClusterState,
    HostFacts,
    NodeFrozen,
    NodeLost,
    NodePlan,
    NodeStopped,
    Process,
)
from slxc.parallel import in_parallel
from slxc.waiting import NotYet, TimedOut, wait_for


class DockerBackend:
    def __init__(self, api: APIClient) -> None:
        self.api = api
        self.images = DockerImages(api)
        self.annotations = Annotations(api)
        self._file_sharing = FileSharing(api)
        # Before 23, the whole engine can deadlock when two containers leave a network at once.
        self._may_deadlock = version_lt(api.api_version, "1.42")
        self._one_exit = Lock() if self._may_deadlock else nullcontext()

    def swarm_id(self) -> str:
        """Empty outside a swarm."""
        with explained("describe its host"):
            return str(self.api.info()["Swarm"]["NodeID"])

    def host_facts(self) -> HostFacts:
        return host_facts(self.api)

    def clusters(self) -> dict[str, ClusterState]:
        with explained("list clusters"):
            return {
                name: state_of(name, objects, self.annotations)
                for name, objects in by_cluster(*self._objects()).items()
            }

    def part_of(self, cluster: str, overlay: str) -> ClusterState | None:
        """What is here of a cluster whose network another engine made."""
        with explained("list clusters"):
            objects = list(self._objects(cluster))
            return state_of(cluster, objects, self.annotations, overlay) if any(objects) else None

    def annotation(self, cluster: str, key: str) -> str | None:
        with explained("list volumes"):
            return self.annotations.get(cluster, key)

    def set_annotation(self, cluster: str, key: str, text: str) -> None:
        with explained("make a volume"):
            self.annotations.set(cluster, key, text)

    def create_node(self, cluster: str, plan: NodePlan, network: str | None) -> None:
        with explained(f"create {plan.name}"):
            if self._file_sharing.denies_host_folders(cluster, plan):
                plan = replace(plan, host_folders={})
            create_container(self.api, cluster, plan, network)
            if plan.address:
                self.annotations.after_new_node(cluster)

    def reconnect(
        self, cluster: str, node: str, network: str, address: str, *, of: str | None = None
    ) -> None:
        """`of` is the cluster whose network it is, if that is another."""
        with explained(f"connect {node} to its network"), self._one_exit:
            reconnect(self.api, of or cluster, self._inspect(cluster, node), network, address)

    def set_running(self, cluster: str, node: str, running: bool) -> None:
        with explained(f"{'start' if running else 'stop'} {node}"):
            found = self._inspect(cluster, node)
            if found["State"]["Paused"]:
                self.api.unpause(found["Id"])
            if running:
                self.api.start(found["Id"])
            else:
                with self._one_exit:
                    self.api.stop(found["Id"])

    def disrupt(self, cluster: str, node: str, how: Literal["kill", "freeze"]) -> None:
        with explained(f"{how} {node}"):
            found = self._inspect(cluster, node)
            if how == "kill" and found["State"]["Running"]:
                with self._one_exit:
                    self.api.kill(found["Id"])
                    self.api.wait(found["Id"])
            elif how == "freeze" and not found["State"]["Paused"]:
                self.api.pause(found["Id"])

    def seed(self, cluster: str, node: str, archive: IO[bytes]) -> None:
        with explained(f"copy files to {node}"):
            # With `put_archive`, a file whose target is a folder would replace the whole folder.
            answer = self.api.put(
                url(self.api, f"containers/{self._container(cluster, node)}/archive"),
                params={"path": "/", "noOverwriteDirNonDir": "true"},
                data=iter(lambda: archive.read(1 << 20), b""),
            )
            check(answer)

    def read(self, cluster: str, node: str, path: str) -> bytes | None:
        with explained(f"copy {path} from {node}"):
            container = self._container(cluster, node)
            try:
                chunks, status = self.api.get_archive(container, path)
                if status["linkTarget"]:
                    chunks, status = self.api.get_archive(container, status["linkTarget"])
            except NotFound:
                return None
            with next(unpack(io.BytesIO(b"".join(chunks)))).open() as content:
                return content.read()

    def spawn(self, cluster: str, node: str, command: Sequence[str], *, tty: bool) -> Process:
        def has_stopped() -> None:
            if self._inspect(cluster, node)["State"]["Running"]:
                raise NotYet

        def explain() -> None:
            """A node whose init has just ended counts as running for a moment longer."""
            with explained(action), suppress(TimedOut):
                wait_for(f"{node} to stop", has_stopped, timeout=5)
                raise self._stopped(cluster, node)

        with explained(action := f"run a command on {node}"):
            try:
                container = self._container(cluster, node)
                return DockerProcess(self.api, container, command, tty, explain)
            except APIError as error:
                state = self._inspect(cluster, node)["State"]
                # Podman gives no status of its own for a container that does not run.
                if error.status_code != HTTPStatus.CONFLICT and state["Status"] == "running":
                    raise
            if state["Paused"]:
                raise NodeFrozen(cluster, node)
            raise self._stopped(cluster, node)

    def remove(self, cluster: str, node: str | None = None) -> None:
        def remove_what_is_left() -> None:
            containers, networks, volumes = self._objects(cluster, node)
            try:
                in_parallel(self._remove_container, containers)
                others = [each["Name"] for each in volumes if not is_text_or_canary(each)]
                in_parallel(self.api.remove_volume, others)
                for network in networks:
                    with self._one_exit:
                        disconnect_other_clusters(self.api, network["Name"])
                    self.api.remove_network(network["Id"])
                # Last, or whoever lists clusters meanwhile would restore the annotations.
                last = [each["Name"] for each in volumes if is_text_or_canary(each)]
                in_parallel(self.api.remove_volume, last)
            except APIError as error:
                # The engine may still be at work on a request of a killed slxc.
                raise NotYet(str(error.explanation)) from None
            if any(self._objects(cluster, node)):
                raise NotYet("new objects keep appearing")

        with explained(f"remove {node or cluster}"):
            wait_for(f"Docker to remove {node or cluster}", remove_what_is_left, timeout=30)

    def remove_node(self, cluster: str, node: str) -> None:
        """Unlike `remove`, this raises NodeLost if the node is not here."""
        with explained(f"remove {node}"):
            found = self._inspect(cluster, node)
            nodes = [] if backup.has_mount(found) else containers_of(self.api, cluster)
            self.remove(cluster, node)
            if any(each["Id"] == found["Id"] for each in backup.nodes_with_own_copy(nodes)):
                self.annotations.back_up(cluster)

    def _stopped(self, cluster: str, node: str) -> NodeStopped:
        last_words = self.api.logs(self._container(cluster, node), tail=10)
        return NodeStopped(cluster, node, last_words.decode(errors="replace"))

    def _remove_container(self, container: dict[str, Any]) -> None:
        if self._may_deadlock and container["State"] in ("running", "paused"):
            # Leaving is the part that must not overlap, and takes half as long as an exit.
            for network in set(container["NetworkSettings"]["Networks"]) - {"none"}:
                with self._one_exit, suppress(APIError):  # or else the removal says what is wrong
                    self.api.disconnect_container_from_network(container["Id"], network)
        with suppress(NotFound):
            self.api.remove_container(container["Id"], force=True)

    def _container(self, cluster: str, node: str) -> str:
        return str(self._inspect(cluster, node)["Id"])

    def _inspect(self, cluster: str, node: str) -> dict[str, Any]:
        """By name, since a search by label takes longer with every container of the engine."""
        with suppress(NotFound):
            found: dict[str, Any] = self.api.inspect_container(labels.object_name(cluster, node))
            theirs = found["Config"]["Labels"] or {}
            if (theirs.get(labels.CLUSTER), theirs.get(labels.NODE)) == (cluster, node):
                return found
        raise NodeLost(cluster, node)

    def _objects(self, cluster: str | None = None, node: str | None = None) -> tuple[Found, ...]:
        return (
            containers_of(self.api, cluster, node),
            own_networks(self.api, cluster, node),
            volumes_of(self.api, cluster, node),
        )
