"""The Backend protocol on pylxd."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import IPv4Network
from typing import IO, Any, Literal

from pylxd.exceptions import LXDAPIException, NotFound

from slxc.backends.lxd import home, labels
from slxc.backends.lxd.container import SEED, create_container
from slxc.backends.lxd.engine import Engine, explained, fetch, listing
from slxc.backends.lxd.images import LxdImages
from slxc.backends.lxd.network import create_network, network_warnings
from slxc.backends.lxd.process import LxdProcess
from slxc.backends.protocol import (
    ClusterState,
    HostFacts,
    NodeFrozen,
    NodeLost,
    NodePlan,
    NodeState,
    NodeStopped,
    Process,
)
from slxc.parallel import in_parallel
from slxc.waiting import NotYet, wait_for

Found = list[dict[str, Any]]
_STOP_TIMEOUT = 10


class LxdBackend:
    name = "lxd"

    def __init__(self) -> None:
        self._engine = Engine()
        self._instances = self._engine.project.instances
        self._volumes = self._engine.project.storage_pools[labels.HOME].volumes.custom
        self.images = LxdImages(self._engine)

    def host_facts(self) -> HostFacts:
        with explained("describe its host"):
            return home.host_facts(self._engine)

    def network_warnings(self, *, internet: bool) -> list[str]:
        with explained("list networks"):
            return network_warnings(self._engine, internet=internet)

    def clusters(self) -> dict[str, ClusterState]:
        with explained("list clusters"):
            instances, networks, volumes = self._objects()
        nodes: dict[str, dict[str, NodeState]] = defaultdict(dict)
        for each in instances:
            nodes[each["config"][labels.CLUSTER]][each["config"][labels.NODE]] = _state(each)
        privileged = {
            each["config"][labels.CLUSTER]
            for each in instances
            if each["config"].get("security.privileged") == "true"
        }
        # The network knows most, so it comes last.
        configs = [each["config"] for each in [*volumes, *instances, *networks]]
        return {
            config[labels.CLUSTER]: ClusterState(
                config[labels.CLUSTER],
                int(config[labels.FORMAT_VERSION]),
                IPv4Network(config[labels.SUBNET]) if labels.SUBNET in config else None,
                config.get(f"{labels.NOTES}record", config.get(labels.RECORD, "")),
                nodes[config[labels.CLUSTER]],
                config[labels.CLUSTER] in privileged,
                {
                    key.removeprefix(labels.NOTES): text
                    for key, text in config.items()
                    if key.startswith(labels.NOTES)
                },
            )
            for config in configs
        }

    def create_network(
        self, cluster: str, record: str, *, internet: bool, reaches_host: bool = False
    ) -> IPv4Network:
        with explained("create a network"):
            return create_network(
                self._engine, cluster, record, internet=internet, reaches_host=reaches_host
            )

    def set_note(self, cluster: str, key: str, text: str) -> None:
        with explained("change a network"):
            bridge = self._engine.host.networks[labels.bridge_name(cluster)]
            self._engine.finish(bridge.patch(json={"config": {labels.NOTES + key: text}}))

    def create_node(self, cluster: str, plan: NodePlan) -> None:
        with explained(f"create {plan.name}"):
            create_container(self._engine, cluster, plan, self.host_facts())

    def set_running(self, cluster: str, node: str, running: bool) -> None:
        with explained(f"{'start' if running else 'stop'} {node}"):
            instance = self._instance(cluster, node)
            if _state(instance) == "frozen":
                self._change_state(instance, action="unfreeze")
                instance = self._instance(cluster, node)
            if running and _state(instance) != "running":
                self._change_state(instance, action="start")
            elif not running and _state(instance) == "running":
                try:
                    self._change_state(instance, action="stop", timeout=_STOP_TIMEOUT)
                except LXDAPIException:
                    self._change_state(instance, action="stop", force=True)

    def disrupt(self, cluster: str, node: str, how: Literal["kill", "freeze"]) -> None:
        with explained(f"{how} {node}"):
            instance = self._instance(cluster, node)
            if how == "kill" and _state(instance) in ("running", "frozen"):
                self._change_state(instance, action="stop", force=True)
            elif how == "freeze" and _state(instance) != "frozen":
                self._change_state(instance, action="freeze")

    def seed(self, cluster: str, node: str, archive: IO[bytes]) -> None:
        with explained(f"copy files to {node}"):
            files = self._instances[self._instance(cluster, node)["name"]].files
            files.post(params={"path": SEED}, data=iter(lambda: archive.read(1 << 20), b""))

    def read(self, cluster: str, node: str, path: str) -> bytes | None:
        with explained(f"copy {path} from {node}"):
            files = self._instances[self._instance(cluster, node)["name"]].files
            try:
                return bytes(files.get(params={"path": path}, is_api=False).content)
            except NotFound:
                return None

    def spawn(self, cluster: str, node: str, command: Sequence[str], *, tty: bool) -> Process:
        with explained(f"run a command on {node}"):
            name = labels.object_name(cluster, node)
            try:
                return LxdProcess(self._engine, name, command, tty)
            except LXDAPIException:
                if (state := _state(self._instance(cluster, node))) == "running":
                    raise
            if state == "frozen":
                raise NodeFrozen(cluster, node)
            console = self._instances[name].console.get(is_api=False)
        raise NodeStopped(cluster, node, console.content.decode(errors="replace"))

    def remove(self, cluster: str, node: str | None = None) -> None:
        def remove_what_is_left() -> None:
            instances, networks, volumes = self._objects(cluster, node)
            try:
                in_parallel(self._remove_instance, instances)
                for volume in volumes:
                    self._engine.finish(self._volumes[volume["name"]].delete())
                for network in networks:
                    self._engine.finish(self._engine.host.networks[network["name"]].delete())
            except LXDAPIException as error:
                # The engine may still be at work on a request of a killed slxc.
                raise NotYet(str(error)) from None
            if any(self._objects(cluster, node)):
                raise NotYet("new objects keep appearing")

        with explained(f"remove {node or cluster}"):
            wait_for(f"LXD to remove {node or cluster}", remove_what_is_left)

    def _remove_instance(self, instance: dict[str, Any]) -> None:
        with suppress(LXDAPIException):  # it is stopped, or else the deletion will say what it is
            self._change_state(instance, action="stop", force=True)
        self._engine.finish(self._instances[instance["name"]].delete())

    def _change_state(self, instance: dict[str, Any], **change: object) -> None:
        self._engine.finish(self._instances[instance["name"]].state.put(json=change))

    def _instance(self, cluster: str, node: str) -> dict[str, Any]:
        found = fetch(self._instances[labels.object_name(cluster, node)])
        if not (found and labels.is_ours(found)):
            raise NodeLost(cluster, node)
        return dict(found)

    def _objects(self, cluster: str | None = None, node: str | None = None) -> tuple[Found, ...]:
        return tuple(
            [
                each
                for each in listing(collection)
                if labels.is_ours(each)
                and cluster in (None, each["config"][labels.CLUSTER])
                and node in (None, each["config"].get(labels.NODE))
            ]
            for collection in (self._instances, self._engine.host.networks, self._volumes)
        )


def _state(instance: dict[str, Any]) -> NodeState:
    if instance["status"] == "Running":
        return "running"
    if instance["status"] in ("Frozen", "Freezing"):
        return "frozen"
    return "stopped" if instance["last_used_at"] > "1971" else "new"
